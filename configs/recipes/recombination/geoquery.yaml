description: lstm/geoquery with the entities and concatenation of Jia & Liang (2016)
extends: lstm/geoquery
extra_knowledge: [entity types]
data:
  augment: [{name: recombination, types: [stateid, cityid, riverid, placeid]}]
