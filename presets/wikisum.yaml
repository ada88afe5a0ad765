# Preset `wikisum`: the domain paper's second corpus, for GPUs. WikiSum names no categories, so
# supply data/corpus/categories.csv with the columns url and category. If a domain is too small
# for these sizes, the split stage says how many documents it has.

base: amazon
domains:
  corpus:
    files:
      - {url: https://wikisum.s3.amazonaws.com/WikiSumDataset.zip}
    read: {text: [article, summary], mapping: {file: categories.csv, key: url, domain: category}}
    domains: !replace
      education: {label: Education}
      food: {label: Food}
      health: {label: Health}
      home: {label: Home}
      pets: {label: Pets}
  split: {validation: 200, test: 250}
  data_sizes: {d10: 100, d50: 500, d100: 1000, d200: 2000}
