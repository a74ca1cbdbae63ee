"""Read tables: delimited text, Excel workbooks and Parquet."""
