"""The one codec for users' values: inputs, results, typed outputs and flow state.

`encode` gives JSON that `decode` turns back into an equal value, with the same types and the same shared
references. What JSON has no type for becomes `{"$type": tag, "value": ...}`, which is a stored format.
Decoding runs no constructor or validator of a user's class, imports no module that the journal names, and
unpickles nothing. `to_plain` and `render` give a value as a model or a person reads it.
"""

from clearcrew._values._attachments import (
    Attachment,
    Illustrated,
    IllustratedText,
    ImageFile,
    detach_images,
    holds_image_object,
    image_objects,
    linked_images,
    render_result,
    result_label,
)
from clearcrew._values._classes import class_name, is_installed
from clearcrew._values._codec import (
    TAG,
    UnrecordedInput,
    decode,
    encode,
    fields_of,
    is_plain_dataclass,
    round_trip,
)
from clearcrew._values._images import (
    MAX_IMAGE_BYTES,
    MAX_IMAGES,
    Image,
    as_data_url,
    check_size,
    image_format,
    image_size,
    image_url,
)
from clearcrew._values._models import inspect_model
from clearcrew._values._plain import (
    MAX_ITEMS,
    NOT_RECORDED,
    Unrecordable,
    model_to_plain,
    public_fields,
    read_all,
    render,
    to_plain,
)

__all__ = [
    "MAX_IMAGES",
    "MAX_IMAGE_BYTES",
    "MAX_ITEMS",
    "NOT_RECORDED",
    "TAG",
    "Attachment",
    "Illustrated",
    "IllustratedText",
    "Image",
    "ImageFile",
    "Unrecordable",
    "UnrecordedInput",
    "as_data_url",
    "check_size",
    "class_name",
    "decode",
    "detach_images",
    "encode",
    "fields_of",
    "holds_image_object",
    "image_format",
    "image_objects",
    "image_size",
    "image_url",
    "inspect_model",
    "is_installed",
    "is_plain_dataclass",
    "linked_images",
    "model_to_plain",
    "public_fields",
    "read_all",
    "render",
    "render_result",
    "result_label",
    "round_trip",
    "to_plain",
]
