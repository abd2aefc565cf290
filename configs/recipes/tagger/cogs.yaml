description: COGS as sequence tagging, on a short schedule
extends: tagger/default
data: {name: cogs}
