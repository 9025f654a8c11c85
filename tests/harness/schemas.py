"""Schemas that all say the same: `amount` is a number, or a number written as text."""

MONEY = {"anyOf": [{"type": "number"}, {"type": "string"}]}


def _through(ref, definitions, **rest):
    return {"properties": {"amount": {"$ref": ref}}, "$defs": definitions, **rest}


_CHAIN = {f"d{n}": {"$ref": f"#/$defs/d{n + 1}"} for n in range(12)} | {"d12": MONEY}
_OBJECT = {"properties": {"amount": MONEY}}

# Outside agents may send these.
WITH_POINTERS = {
    "percent": _through("#/$defs/My%20Money", {"My Money": MONEY}),
    "slash and tilde": _through("#/$defs/a~1b~0c", {"a/b~c": MONEY}),
    "into a list": _through("#/$defs/all/allOf/1", {"all": {"allOf": [{}, MONEY]}}),
    "long chain": _through("#/$defs/d0", _CHAIN),
    "under an id": _through("#/$defs/m", {"m": MONEY}, **{"$id": "urn:example:refund"}),
    "beside anyOf": {"properties": {"amount": {"$ref": "#/$defs/a", **MONEY}}, "$defs": {"a": {}}},
    "at the top": {"$ref": "#/$defs/call", "$defs": {"call": _OBJECT}},
    "allOf": {"allOf": [{"required": ["amount"]}, _OBJECT]},
    "pattern": {"patternProperties": {"^amo": MONEY}},
    "conditional": {"if": {"required": ["amount"]}, "then": _OBJECT},
    "dependent": {"dependentSchemas": {"amount": _OBJECT}},
    "unevaluated": {"unevaluatedProperties": MONEY},
}
WAYS_TO_SAY_MONEY = WITH_POINTERS | {
    "anchor": _through("#money", {"m": {"$anchor": "money", **MONEY}}),
    "inner id": _through(
        "urn:example:money",
        {"m": {"$id": "urn:example:money", "$ref": "#/$defs/m", "$defs": {"m": MONEY}}},
    ),
}
