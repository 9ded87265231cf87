"""Reading text files and tables as people save them."""
