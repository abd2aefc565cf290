description: The AM parser on SLOG, in the variable-free form
extends: am-parser/default
data: {name: slog/variable_free}
