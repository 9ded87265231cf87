"""Router options beyond the usual pipeline. Only variants that have `Options` hold any of this.

With every option off, those variants give the results of the others.
"""
