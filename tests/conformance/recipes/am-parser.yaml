extends: am-parser/default
data: {name: "generated/cogs-like:size=2000"}
train: {steps: 150}
