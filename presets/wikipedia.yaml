# Preset `wikipedia`: the structure paper at full size, for a GPU. Put these in data/tagged: a dump
# of English Wikipedia, and the Groningen Meaning Bank's POS and semantic tags as word-tab-tag files.

structure:
  text:
    format: wikipedia
    files: [enwiki-latest-pages-articles.xml.bz2]
    drop_below: 100
    unknown_below: 100
    max_train_tokens: 227000000
    max_vocabulary: 20000
    shared_test_tokens: 191000
  tagger: spacy
  tasks:
    upos: {label: Universal POS, kind: syntax, tags: upos}
    penn: {label: Penn POS, kind: syntax, tags: given, format: columns, files: [gmb_pos.tsv]}
    coarse: {label: Coarse semantic, kind: semantics, tags: coarse, format: columns, files: [gmb_sem.tsv]}
    fine: {label: Fine semantic, kind: semantics, tags: fine, format: columns, files: [gmb_sem.tsv]}
    document: {label: Document, kind: topic, tags: document}
  model:
    width: 200
  language_model:
    epochs: 50
    stop_after_cuts: null
    min_gain: 0.0
  taggers:
    epochs: 40
  scores:
    directions: 100
    measures: [svcca, pwcca, cka, procrustes]
  probes:
    train_tokens: 200000
    test_tokens: 50000
