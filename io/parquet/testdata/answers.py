"""Records in cases.json what gemmbatch should make of some files, going by pyarrow's reading."""

import json
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

cases = []


def is_list(t):
    return pa.types.is_list(t) or pa.types.is_large_list(t) or pa.types.is_fixed_size_list(t) or pa.types.is_list_view(t)


def is_number(t):
    return pa.types.is_integer(t) or pa.types.is_floating(t) or pa.types.is_boolean(t) or pa.types.is_decimal(t)


def floats(array):
    if pa.types.is_decimal(array.type) or pa.types.is_null(array.type):
        return np.array([np.nan if x is None else float(x) for x in array.to_pylist()])
    return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def matrix_of(column):
    array = column.combine_chunks()
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if not is_list(array.type):
        return floats(array)[:, None]
    lengths = array.value_lengths().fill_null(0).to_numpy()
    matrix = np.full((len(array), lengths.max(initial=0)), np.nan)
    matrix[lengths > 0] = floats(array.flatten()).reshape(-1, matrix.shape[1])
    return matrix


def expect(path, want, **case):
    """want is a matrix, or the names of the columns that make it."""
    if isinstance(want, list) and isinstance(want[0], str):
        table = pq.read_table(path, columns=list(dict.fromkeys(want)))
        want = np.hstack([matrix_of(table[name]) for name in want])
    want = np.asarray(want, dtype="<f8")
    answer = f"{len(cases)}.want"
    want.tofile(answer)
    cases.append({"path": os.path.abspath(path), "answer": answer, "rows": want.shape[0], "cols": want.shape[1], **case})


def refuse(path, *mentions, **case):
    cases.append({"path": os.path.abspath(path), "mentions": mentions, **case})


def expect_each(path, table=None):
    """Expects every column of numbers, and every one of equal lists of numbers, on its own."""
    table = pq.read_table(path) if table is None else table
    for field in table.schema:
        if is_number(field.type) or is_list(field.type) and is_number(field.type.value_type):
            try:
                want = matrix_of(table[field.name])
            except ValueError:
                refuse(path, "ragged", columns=[field.name])
            else:
                expect(path, want, columns=[field.name], round=True)


def save():
    with open("cases.json", "w") as f:
        json.dump(cases, f)
