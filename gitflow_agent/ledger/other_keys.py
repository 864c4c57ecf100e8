"""RSA and ECDSA signatures. Apart from Ed25519's, because their imports are slow and few events use them."""

from __future__ import annotations

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils

from gitflow_agent.ledger.ssh_strings import pack_strings, take_strings

_RSA_HASHES = {b"rsa-sha2-256": hashes.SHA256(), b"rsa-sha2-512": hashes.SHA512()}
_CURVES = {
    b"ecdsa-sha2-nistp256": (ec.SECP256R1(), hashes.SHA256()),
    b"ecdsa-sha2-nistp384": (ec.SECP384R1(), hashes.SHA384()),
    b"ecdsa-sha2-nistp521": (ec.SECP521R1(), hashes.SHA512()),
    b"sk-ecdsa-sha2-nistp256@openssh.com": (ec.SECP256R1(), hashes.SHA256()),
}


def verify_other(key_type: bytes, key_parts: bytes, algorithm: bytes, signature: bytes, data: bytes) -> None:
    """Raises unless the signature is good."""
    if key_type == b"ssh-rsa" and algorithm in _RSA_HASHES:
        exponent, modulus, _ = (int.from_bytes(part, "big") for part in take_strings(key_parts, 2))
        if not 1024 <= modulus.bit_length() <= 16384 or exponent.bit_length() > 64:
            raise ValueError("unusable RSA key")
        key = rsa.RSAPublicNumbers(exponent, modulus).public_key()
        key.verify(signature, data, padding.PKCS1v15(), _RSA_HASHES[algorithm])
    elif key_type == algorithm and key_type in _CURVES:
        curve, digest = _CURVES[key_type]
        r, s, _ = (int.from_bytes(part, "big") for part in take_strings(signature, 2))
        point = ec.EllipticCurvePublicKey.from_encoded_point(curve, take_strings(key_parts, 2)[1])
        point.verify(utils.encode_dss_signature(r, s), data, ec.ECDSA(digest))
    else:
        raise ValueError("unknown algorithm")


def sign_other(key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey, data: bytes) -> bytes:
    if isinstance(key, rsa.RSAPrivateKey):
        return pack_strings(b"rsa-sha2-512", key.sign(data, padding.PKCS1v15(), hashes.SHA512()))
    algorithm = b"ecdsa-sha2-nistp%d" % key.key_size
    numbers = utils.decode_dss_signature(key.sign(data, ec.ECDSA(_CURVES[algorithm][1])))
    return pack_strings(algorithm, pack_strings(*(n.to_bytes(n.bit_length() // 8 + 1, "big") for n in numbers)))
