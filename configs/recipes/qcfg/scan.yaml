description: The default grammar induction, unchanged, on SCAN
extends: qcfg/default
data: {name: scan/addprim_jump}
