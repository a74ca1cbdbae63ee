"""The `best` linker: a weighted sum of features, whose weights a network sets for each mention.

docs/best.md has the formula. The code, in the order that it is best read:

    registry     names every feature, gate input and NIL input
    features/    one function to a feature, and one file to a group
    batch/       what those functions work from: terms, senses and edges
    formula      the networks' arithmetic
    inference    the rounds, and the NIL classifier after them
    networks     the trained weights, saved by name
    training/    IDF, augmentation, and the losses
    model        `Best`, which puts these behind the linkers' interface
"""
