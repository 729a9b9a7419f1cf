"""Results on disk: an xarray Dataset as netCDF, stamped with what made it."""

import hashlib
import io
import json
import re
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import xarray as xr

from doxa import __version__
from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.io.files import PathLike, expand_path, explain_os_error, require_format, write_atomically

FORMAT_VERSION = 2

# The checksum covers the file's bytes, so it holds for any kind of result and is verified before HDF5 parses
# anything. It follows the end of the HDF5 data, where other readers ignore it.
_TRAILER_PREFIX = b"\ndoxa sha256 "
_TRAILER_SIZE = len(_TRAILER_PREFIX) + 64
_CHECKSUM_ATTRIBUTE = "doxa_checksum"  # tells a lost trailer from a file that another program wrote
_ENCODING_ATTRIBUTE, _COORDINATE_ATTRIBUTE = "doxa_encoding", "doxa_coordinate"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CHUNK_SIZE = 1 << 20


def build_metadata(model: str, **parameters: str | float | None) -> dict[str, str | float]:
    """The attributes of a result. netCDF holds neither None nor booleans: those are dropped and cast."""
    kept = {
        name: int(value) if isinstance(value, bool) else value
        for name, value in parameters.items()
        if value is not None
    }
    return {"model": model, "format_version": FORMAT_VERSION, "doxa_version": __version__, **kept}


def save(result: xr.Dataset, path: PathLike) -> None:
    """Write a result as netCDF with a checksum. An existing file is replaced only once the new one is whole.

    Parameters
    ----------
    result : xarray.Dataset
        Any doxa result, or a selection from one.
    path : str or os.PathLike
        The file to write, usually with the extension ``.nc``.
    """
    if not isinstance(result, xr.Dataset):
        raise InputError(
            f"doxa.save writes a whole result, an xarray Dataset, not a {type(result).__name__}. "
            'To keep some of its variables, select them with a list: run[["belief"]].'
        )
    path = require_format(path, "netCDF")
    require_memory(1.2 * result.nbytes, f"Writing {path} copies the result. Save it in parts.")
    attributes = {"format_version": FORMAT_VERSION, _CHECKSUM_ATTRIBUTE: "sha256"}
    # HDF5 itself would crash the process on a full disk, so it writes to memory.
    # With a lock, xarray would ask any Dask cluster that the user has open for it.
    try:
        with xr.backends.H5NetCDFStore.open(image := io.BytesIO(), mode="w", lock=False) as store:
            _encode_variables(result).assign_attrs(attributes).dump_to_store(store)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(
            f"Cannot write {path}: netCDF cannot hold a part of the result ({error})."
        ) from error
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(image.getbuffer())
        file.write(_TRAILER_PREFIX + hashlib.sha256(image.getbuffer()).hexdigest().encode())


def load(path: PathLike) -> xr.Dataset:
    """Read a result into memory, after verifying its checksum.

    Parameters
    ----------
    path : str or os.PathLike
        A file written by `doxa.save` of this or an earlier release.

    Returns
    -------
    xarray.Dataset
        The result, with its model and seed in ``attrs``.

    Raises
    ------
    InputError
        If the file is missing, damaged, not a doxa result, of a newer format, or too large for the memory.
    """
    if not (path := expand_path(path)).is_file():
        raise InputError(f"There is no file {path}.")
    try:
        # Given a path, HDF5 would lock the file, which some cluster file systems cannot do.
        with path.open("rb") as file:
            _verify_file(file)
            return _decode_variables(xr.load_dataset(file, engine="h5netcdf"))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, RuntimeError, OverflowError) as error:
        if isinstance(error, OSError) and error.errno:
            raise explain_os_error(error, "read", path) from error
        raise InputError(
            f"{path} is not a doxa result, or is damaged: it cannot be read as netCDF."
        ) from error


def _verify_file(file: BinaryIO) -> None:
    """Check the checksum, the format version and the declared shapes, which a tiny file can make huge."""
    import h5py

    damaged = InputError(
        f"{file.name} is damaged or was changed after doxa.save wrote it: its checksum does not match. "
        "Restore it or run the model again. xarray.open_dataset reads it without this check."
    )
    content_size = file.seek(max(file.seek(0, io.SEEK_END) - _TRAILER_SIZE, 0))
    has_trailer = (trailer := file.read()).startswith(_TRAILER_PREFIX)
    if has_trailer and trailer != _TRAILER_PREFIX + _hash_content(file, content_size):
        raise damaged
    with h5py.File(file, "r") as root:
        version = np.ravel(root.attrs.get("format_version", []))
        if version.size != 1 or version.dtype.kind not in "iu":
            raise InputError(f"{file.name} is not a doxa result, or is damaged: it has no format version.")
        if version[0] > FORMAT_VERSION:
            raise InputError(
                f"{file.name} has format {version[0]}, from a newer doxa. Upgrade doxa to open it."
            )
        if not has_trailer and _CHECKSUM_ATTRIBUTE in root.attrs:
            raise damaged
        byte_count = sum(item.nbytes for item in root.values() if isinstance(item, h5py.Dataset))
    require_memory(byte_count, f"Read a part of {file.name} with xarray.open_dataset.")
    file.seek(0)


def _hash_content(file: BinaryIO, size: int) -> bytes:
    file.seek(0)
    digest = hashlib.sha256()
    for start in range(0, size, _CHUNK_SIZE):
        digest.update(file.read(min(_CHUNK_SIZE, size - start)))
    return digest.hexdigest().encode()


def _encode_variables(result: xr.Dataset) -> xr.Dataset:
    """Rewrite what netCDF would lose, and mark it for `_decode_variables`."""
    result = result.drop_encoding()
    # netCDF lists the coordinates in one attribute, separated by spaces.
    for name in [name for name in result.coords if name not in result.dims and _has_whitespace(name)]:
        result = result.reset_coords([name])
        result[name] = result[name].variable.copy(deep=False)
        result[name].attrs[_COORDINATE_ATTRIBUTE] = 1
    for name, variable in list(result.variables.items()):
        if variable.dtype == object and not all(map(_is_plain_text, variable.values.flat)):
            texts = _map_objects(variable, to_json)
            result[name] = variable.dims, texts, variable.attrs | {_ENCODING_ATTRIBUTE: "json"}
    return result


def _decode_variables(result: xr.Dataset) -> xr.Dataset:
    result.attrs.pop(_CHECKSUM_ATTRIBUTE, None)
    # Format 1 left a node attribute with a space in its name among the data variables, unmarked.
    has_unmarked = result.attrs["format_version"] == 1 and "study" not in result.attrs
    for name, variable in list(result.variables.items()):
        is_marked = variable.attrs.pop(_COORDINATE_ATTRIBUTE, None)
        if variable.attrs.pop(_ENCODING_ATTRIBUTE, None):
            objects = _map_objects(variable, from_json)
            result[name] = variable.dims, objects, variable.attrs
        if is_marked or (has_unmarked and variable.dims == ("agent",) and _has_whitespace(name)):
            result = result.set_coords([name])
    return result


def _has_whitespace(name: object) -> bool:
    return any(map(str.isspace, str(name)))


def _is_plain_text(item: object) -> bool:
    """Whether HDF5 can store `item`, which excludes NUL characters and lone surrogates."""
    return isinstance(item, str) and not _UNSTORABLE.search(item)


def _map_objects(variable: xr.Variable, function: Callable[[Any], Any]) -> np.ndarray:
    return np.fromiter(map(function, variable.values.flat), object, variable.size).reshape(variable.shape)


def to_json(label: object) -> str:
    """Encode a label or a node attribute's value. A type that JSON lacks becomes text."""
    return json.dumps(
        label, default=lambda item: item.item() if isinstance(item, np.number | np.bool_) else str(item)
    )


def from_json(text: str) -> Any:
    """Decode the output of `to_json`. Arrays become tuples, which can serve as labels."""

    def convert_lists(value: Any) -> Any:
        return tuple(map(convert_lists, value)) if isinstance(value, list) else value

    return convert_lists(json.loads(text))
