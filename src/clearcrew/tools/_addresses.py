"""Which addresses belong to the public internet. Nothing here touches the network."""

from __future__ import annotations

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python's own tables differ between releases, so these are named here. The last is Azure's host service.
_SPECIAL = [
    ip_network(block)
    for block in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20", "168.63.129.16/32")
]
_NUMBER = re.compile(r"0x[0-9a-f]+|[0-9]+")


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped is not None or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _SPECIAL)


def literal(host: str) -> Address | None:
    """The address that a host spells out, or None for a name.

    Forms such as `0x7f.1` and `2130706433` raise ValueError, since systems disagree on what they mean.
    """
    try:
        return ip_address(host)
    except ValueError:
        if ":" in host or _NUMBER.fullmatch(host.lower().rstrip(".").rpartition(".")[2]):
            raise ValueError(
                f"{host!r} is not a usual address. Give a name, or four plain numbers."
            ) from None
        return None
