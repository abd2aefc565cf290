"""The auxiliary tasks of Kim (2021), as data that any seq2seq model can train on before its main task."""
