description: The default grammar induction, unchanged, on MiniSCAN
extends: qcfg/default
data: {name: miniscan}
