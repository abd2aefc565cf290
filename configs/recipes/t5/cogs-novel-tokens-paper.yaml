description: t5-base on COGS with new embeddings for the held-out words (Kim et al. 2022)
extends: t5/cogs-paper
model: {new_words: ["novel_*"]}
data: {name: cogs/novel_tokens}
