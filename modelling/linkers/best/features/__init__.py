"""The features: one file to a group, and one function to a feature. The registry names them.

Each returns a number for each candidate, [candidates]. More is better, since no weight is negative,
and 0 stands for no evidence. A constant called a scale brings its feature to a spread of about 1:
all weights start alike and share one penalty, which suits only features of a like size.
"""
