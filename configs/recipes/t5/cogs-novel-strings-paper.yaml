description: t5-base on COGS with made-up held-out words (Kim et al. 2022)
extends: t5/cogs-paper
data: {name: cogs/novel_strings}
