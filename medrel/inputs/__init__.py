"""Raw notes: text files, tables and DataFrames."""
