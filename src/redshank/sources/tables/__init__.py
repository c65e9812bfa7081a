"""Tables to learn from and to score: the published data sets, and any CSV, ARFF or Parquet file.

`opening` tells a table by its content and gives its rows in blocks. `published` holds what is particular to each data
set, `roles` keeps identifiers, addresses, times and labels out of the features, and `dataset` puts them together.
"""

from redshank.sources.tables.dataset import read_dataset

__all__ = ["read_dataset"]
