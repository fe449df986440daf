"""All input comes through here: a file or a DataFrame goes in, and coded columns come out.

``files`` reads a file into a DataFrame. Text and sheets go by way of ``cells``, ``header`` and
``stray_lines``, and SPSS and Stata by way of ``codebook``.

``encoding`` turns a DataFrame into a ``Table``: each ``column``, or column of ``numbers``, less
what is ``missing``, with its rows counted by ``sampling`` and its labels put on ``scales``.
``sources`` and ``new_rows`` code further tables to match.
"""

from lcd.data.encoding import encode, encode_scales
from lcd.data.files import read
from lcd.data.labels import as_number
from lcd.data.missing import Missing, declared
from lcd.data.new_rows import code_rows
from lcd.data.numbers import Range, measurements_in
from lcd.data.sampling import Sampling, Weights
from lcd.data.scales import Order, read_order
from lcd.data.sources import Sources, common_columns, encode_together
from lcd.data.table import MAX_CELLS, Data, Table, check_known, column_names
from lcd.data.warning import DataError, DataWarning, TooFewRowsWarning, silenced, warn
from lcd.names import Name
