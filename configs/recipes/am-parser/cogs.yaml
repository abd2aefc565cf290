description: The AM parser on COGS, in the original logical form
extends: am-parser/default
data: {name: cogs}
