"""Which network addresses a destination may have."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings

REFUSED = "The address is private or local. An operator can allow it with CACHEWATCH_PRIVATE_DESTINATIONS."
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python counts these as global: protocol assignments, and the address of Azure's host agent.
_NOT_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


def is_allowed(text: str) -> bool:
    """Raises ValueError for anything but an IP address."""
    address = _unwrapped(ip_address(text))
    return _is_public(address) or any(address in network for network in settings.PRIVATE_DESTINATIONS)


def is_plainly_refused(host: str) -> bool:
    """As far as can be told without looking a name up."""
    try:
        return not is_allowed("127.0.0.1" if host.lower() == "localhost" else host.strip("[]"))
    except ValueError:
        return False


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _NOT_PUBLIC)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one leads to."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
