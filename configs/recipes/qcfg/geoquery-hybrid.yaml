description: The grammar, and where it abstains a run of lstm/geoquery on the same data (as in NQG-T5)
extends: qcfg/geoquery
decode: {fallback: runs/geoquery-lstm}
