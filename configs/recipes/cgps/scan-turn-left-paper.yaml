description: CGPS with the authors' settings for add-turn-left
extends: cgps/scan-paper
model: {primitive: 8}
data: {name: scan/addprim_turn_left}
