# Preset `gold`: the structure study on tags that people assigned. Put your copies of these files in
# data/tagged; docs/results.md says where each comes from.

domains: !remove ""

structure:
  text: {format: wikitext, files: [wikitext2]}
  tasks: !replace
    upos: {label: Universal POS, kind: syntax, tags: upos, format: conllu, files: [ud_ewt]}
    penn: {label: Penn POS, kind: syntax, tags: penn, format: conllu, files: [ud_ewt]}
    coarse: {label: Coarse semantic, kind: semantics, tags: coarse, format: pmb, files: [pmb]}
    fine: {label: Fine semantic, kind: semantics, tags: fine, format: pmb, files: [pmb]}
    groningen: {label: Groningen semantic, kind: semantics, tags: fine, format: columns, files: [gmb_semtags]}
    document: {label: Document, kind: topic, tags: document}
