"""The images of one model call: which go to which model, and what is said of those that cannot."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from clearcrew._findings import Fault
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip, digest, format_count
from clearcrew._types import Message, Request
from clearcrew._values import MAX_IMAGE_BYTES, MAX_IMAGES, Attachment, as_data_url, image_size, result_label
from clearcrew.models import _prompts
from clearcrew.models._images import is_about_images, label_of
from clearcrew.models._model import Model

# An image that is a whole output, a string in its JSON, or a field on a line of its own.
_IN_OUTPUT = re.compile(r'(?<![^\s"])(?:data:image/[a-z]++;base64,|base64:)[A-Za-z0-9+/=]++(?![^\n"])')
_USE_VISION = "Use a model that sees images."
_BLIND = "it cannot see images"

# Why a model refused an image, by their name and digest. Later calls of the run do not send it again.
_refused: WeakKeyDictionary[Run, dict[tuple[str, str], str]] = WeakKeyDictionary()


def attach_output_images(messages: Sequence[Message]) -> Sequence[Message]:
    """The messages, with each image in an earlier task's output attached, and a label in place of its base64."""
    if not any(part.kind == "context" and "base64" in part.text for m in messages for part in m.parts):
        return messages
    return [_with_output_images(message) if message.role == "user" else message for message in messages]


def _with_output_images(message: Message) -> Message:
    images: dict[str, str] = {}

    def detach(found: re.Match[str]) -> str:
        url = as_data_url(found[0])
        return images.setdefault(url, result_label(url)) if url else found[0]

    parts = [
        p._replace(text=_IN_OUTPUT.sub(detach, p.text)) if p.kind == "context" else p for p in message.parts
    ]
    if not images:
        return message
    attached = [*message.images, *(Attachment.of(url, label, "result") for url, label in images.items())]
    return replace(message, content="".join(part.text for part in parts), parts=parts, images=attached)


class Unseen(NamedTuple):
    """The finding for images that a model did not get. A call's result holds it, for a resumed run."""

    code: str
    message: str
    fix: str
    degrades: bool


class ImageFilter:
    """Fits one call's images to each model that it tries.

    An image that the user gave is seen, or the call fails. One that a path or a link only names is left out, as
    its name is in the text, and so is one from an earlier turn, which would otherwise end the session for good.
    One from a tool or an earlier task is left out too, and the run is degraded.
    """

    def __init__(self, call: Scope, request: Request) -> None:
        self.unseen: list[Unseen] = []
        self._call, self._request = call, request
        self._images = [(message, url) for message in request.messages for url in message.images]
        self._in_doubt: dict[
            tuple[str, str], str
        ] = {}  # as in `_refused`, until a call without them succeeds
        self._left_out: dict[str, str] = {}  # with the reason

    def request_for(self, model: Model) -> Request:
        """The request with the images that the model can take. Raises a `Fault` if it lacks one that it needs."""
        if not self._images:
            return self._request
        refused = _refused.get(self._call.run, {}) | self._in_doubt
        self._left_out = {}
        for message, url in self._images:
            origin = _origin(message, url)
            why = _why_not(model, url, origin)
            if why and origin == "given":
                raise Fault("bad-request", f"it was given an image, and {why}", _fix_for(why))
            if not why and refused:
                why = refused.get((model.name, digest(url)))
            if why and origin != "given":
                self._left_out[url] = why
        if len(self._sent()) > MAX_IMAGES:
            too_many = f"a request takes at most {MAX_IMAGES} images, and this one has {len(self._sent()):,}"
            self._left_out |= dict.fromkeys(self._sent("named", "earlier"), too_many)
            if len(self._sent()) > MAX_IMAGES:
                raise Fault("bad-request", too_many, "Send fewer, or work through them with for_each.")
        return replace(self._request, messages=[self._filter(message) for message in self._request.messages])

    def can_do_without(self, model: Model, fault: Fault) -> bool:
        """Whether a call that has failed is worth making again at once, with fewer images."""
        if not self._sent():
            return False
        is_refused = is_about_images(fault)
        is_batch = self._call.parent and self._call.parent.span.kind == "batch"  # which is split instead
        may_be_cause = fault.code == "bad-request" or (fault.code == "context-overflow" and not is_batch)
        urls = (self._sent("named") or self._sent("earlier")) if is_refused or may_be_cause else []
        urls = urls or (self._sent("result") if is_refused else [])
        new = {(model.name, digest(url)) for url in urls} - self._in_doubt.keys()
        self._in_doubt |= dict.fromkeys(new, f"the provider answered {clip(fault.message)}")
        if is_refused and not new and fault.code == "bad-request":
            fault.fix = "Check that the model sees images, and that it takes this one's size and format."
        return bool(new)

    def note_reply(self, model: Model) -> None:
        """The call has its reply. Fill `unseen` with the images that the model did not get."""
        if not self._left_out:
            return
        _refused.setdefault(self._call.run, {}).update(self._in_doubt)
        messages = self._request.messages
        replies = (n for n, each in enumerate(messages) if each.role == "assistant" and not _is_earlier(each))
        new = messages[max(replies, default=-1) + 1 :]  # the calls before this one have told of the others
        if earlier := [url for message in new if _is_earlier(message) for url in self._dropped(message)]:
            why = self._left_out[earlier[0]]
            text = (
                f"{model.name} did not get {format_count(len(earlier), 'image')} of earlier turns, as {why}"
            )
            self.unseen.append(Unseen("lost-input", text, _fix_for(why), degrades=False))
        for message in new:
            for origin in ("named", "result"):
                if urls := [url for url in self._dropped(message) if _origin(message, url) == origin]:
                    self.unseen.append(self._describe(model, message, urls, is_named=origin == "named"))

    def _describe(self, model: Model, message: Message, urls: list[str], *, is_named: bool) -> Unseen:
        why, images = self._left_out[urls[0]], format_count(len(urls), "image")
        if is_named:
            labels = clip(", ".join(label_of(message, url) for url in urls))
            text = f"{model.name} got only the path or URL of {images}, {labels}, as {why}"
            return Unseen("lost-input", text, _fix_for(why), degrades=False)
        code, source = ("tool-result", message.answers.name) if message.answers else ("lost-input", "a task")
        text = f"{source} gave {images}, which {model.name} did not get, as {why}"
        return Unseen(code, text, _fix_for(why), degrades=True)

    def _sent(self, *origins: str) -> list[str]:
        return [
            url
            for message, url in self._images
            if (not origins or _origin(message, url) in origins) and not self._is_left_out(message, url)
        ]

    def _is_left_out(self, message: Message, url: str) -> bool:
        return url in self._left_out and _origin(message, url) != "given"

    def _dropped(self, message: Message) -> list[str]:
        return [url for url in message.images if self._is_left_out(message, url)]

    def _filter(self, message: Message) -> Message:
        if not (dropped := self._dropped(message)):
            return message
        lost = [
            label_of(message, url) or _prompts.AN_IMAGE for url in dropped if _origin(message, url) != "named"
        ]
        note = _prompts.IMAGES_NOT_SHOWN.format(labels=", ".join(lost)) if lost else ""
        kept = [url for url in message.images if not self._is_left_out(message, url)]
        return replace(
            message, content=message.content + note, images=kept, parts=() if note else message.parts
        )


def _is_earlier(message: Message) -> bool:
    return any(part.kind == "history" for part in message.parts)


def _origin(message: Message, url: str) -> str:
    if _is_earlier(message):
        return "earlier"
    if isinstance(url, Attachment):
        return url.origin
    return "result" if message.role == "tool" else "given"


def _why_not(model: Model, url: str, origin: str) -> str | None:
    if not model._sees_images:
        return _BLIND
    if image_size(url) > MAX_IMAGE_BYTES:
        return f"the image passes the limit of {MAX_IMAGE_BYTES:,} bytes"
    if not model._fetches_images and not url.startswith("data:"):
        return "it does not fetch images from a URL"
    may_be_named = origin == "named" or (origin == "earlier" and not url.startswith("data:"))
    if may_be_named and model._prefers_text:
        return "its `call` may take only text"
    return None


def _fix_for(why: str) -> str:
    if "passes the limit" in why:
        return "Scale the image down."
    if "fetch" in why:
        return "Download the image, and pass the file."
    if "only text" in why:
        return "To send it as an image, wrap it in clearcrew.Image."
    return "Send fewer, or work through them with for_each." if "at most" in why else _USE_VISION
