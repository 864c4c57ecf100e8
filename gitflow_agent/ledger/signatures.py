"""SSH signatures in OpenSSH's SSHSIG format, which is what `git verify-commit` checks."""

from __future__ import annotations

import binascii
import hashlib
from collections.abc import Callable
from functools import lru_cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from gitflow_agent.ledger.ssh_strings import pack_strings, take_strings

ED25519 = b"ssh-ed25519"
_MAGIC = b"SSHSIG"
_NAMESPACE = b"git"
_BEGIN, _END = b"-----BEGIN SSH SIGNATURE-----", b"-----END SSH SIGNATURE-----"
_SIGNATURE_LIMIT = 16 * 1024
_USER_PRESENT = 1


@lru_cache(maxsize=256)
def key_text(blob: bytes) -> str:
    """A public key as a .pub file has it, without the comment."""
    return f"{take_strings(blob, 1)[0].decode()} {binascii.b2a_base64(blob, newline=False).decode()}"


def key_fingerprint(key: str) -> str:
    """As `ssh-keygen -l` shows it."""
    digest = hashlib.sha256(binascii.a2b_base64(key.split()[1])).digest()
    return "SHA256:" + binascii.b2a_base64(digest, newline=False).decode().rstrip("=")


def make_signature(payload: bytes, key: str, sign: Callable[[bytes], bytes]) -> bytes:
    """`sign` returns the algorithm's name and its signature, packed as strings."""
    signature = sign(_signed_data(payload, b"sha512"))
    body = pack_strings(binascii.a2b_base64(key.split()[1]), _NAMESPACE, b"", b"sha512", signature)
    text = binascii.b2a_base64(_MAGIC + b"\0\0\0\1" + body, newline=False)
    return b"\n".join([_BEGIN, *(text[start : start + 70] for start in range(0, len(text), 70)), _END])


def check_signature(payload: bytes, armoured: bytes) -> str | None:
    """The public key that signed `payload`, or None."""
    armoured = armoured.strip()
    if len(armoured) > _SIGNATURE_LIMIT or not (armoured.startswith(_BEGIN) and armoured.endswith(_END)):
        return None
    try:
        data = binascii.a2b_base64(armoured[len(_BEGIN) : -len(_END)].replace(b"\n", b""), strict_mode=True)
        key, namespace, reserved, hash_name, signature, rest = take_strings(data[10:], 5)
        well_formed = data[:10] == _MAGIC + b"\0\0\0\1" and not reserved and not rest
        if not well_formed or namespace != _NAMESPACE or hash_name not in (b"sha256", b"sha512"):
            return None
        _verify(key, signature, _signed_data(payload, hash_name))
        return key_text(key)
    except (ValueError, InvalidSignature, UnsupportedAlgorithm):
        return None


def _signed_data(payload: bytes, hash_name: bytes) -> bytes:
    return _MAGIC + pack_strings(_NAMESPACE, b"", hash_name, hashlib.new(hash_name.decode(), payload).digest())


def _verify(key: bytes, signature: bytes, data: bytes) -> None:
    key_type, key_parts = take_strings(key, 1)
    algorithm, raw, trailer = take_strings(signature, 2)
    if key_type.startswith(b"sk-"):
        # A hardware key signs its application, flags and counter along with the data.
        application = take_strings(key_parts, 2 if b"ed25519" in key_type else 3)[-2]
        if len(trailer) != 5 or not trailer[0] & _USER_PRESENT:
            raise ValueError("nobody touched the key")
        data = hashlib.sha256(application).digest() + trailer + hashlib.sha256(data).digest()
    elif trailer:
        raise ValueError("trailing bytes")
    if key_type in (ED25519, b"sk-ssh-ed25519@openssh.com") and algorithm == key_type:
        Ed25519PublicKey.from_public_bytes(take_strings(key_parts, 1)[0]).verify(raw, data)
    else:
        from gitflow_agent.ledger.other_keys import verify_other

        verify_other(key_type, key_parts, algorithm, raw, data)
