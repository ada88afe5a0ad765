# Both studies, top to bottom. `dvc repro domains` or `dvc repro structure` builds one alone.
# A stage lists the code that shapes its output; tests/test_definition.py checks the lists.

stages:
  # ---- The domain study ----
  download:
    cmd: python src/domainlens/stages download
    params:
      - domains.corpus
    deps:
      - ${domains.corpus.path}
      - src/domainlens/stages/domain_data.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/readers
    outs:
      - data/domains/raw
      - data/domains/read.json

  split:
    cmd: python src/domainlens/stages split
    params:
      - domains.corpus.domains
      - domains.split
      - domains.words
      - domains.data_sizes
      - domains.controls.size_matched
    deps:
      - data/domains/raw
      - src/domainlens/stages/domain_data.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/splits.py
      - src/domainlens/corpora/words.py
    outs:
      - data/domains/splits
      - data/domains/words
      - data/domains/splits.json

  tokenizer:
    cmd: python src/domainlens/stages tokenizer
    params:
      - domains.tokenizer
    deps:
      - data/domains/splits
      - data/domains/words
      - src/domainlens/stages/domain_data.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokenizer.py
    outs:
      - data/domains/tokenizer

  encode:
    cmd: python src/domainlens/stages encode
    params:
      - domains.max_pieces
    deps:
      - data/domains/splits
      - data/domains/tokenizer
      - src/domainlens/stages/domain_data.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/encoding.py
      - src/domainlens/corpora/tokenizer.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/corpora/words.py
    outs:
      - data/domains/tokens
      - data/domains/test

  init:
    matrix:
      capacity: ${domains.capacities}
      seed: ${domains.seeds}
    cmd: python src/domainlens/stages init ${item.capacity} ${item.seed}
    params:
      - domains.model
      - domains.capacities.${item.capacity}
      - domains.seeds.${item.seed}.init
    deps:
      - data/domains/tokenizer
      - models/pretrained
      - src/domainlens/stages/domain_init.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokenizer.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/training/bert
      - src/domainlens/training/engine
    outs:
      - models/initial/${item.capacity}/${item.seed}

  # Mixed and control models are separate stages, so that a new domain spares the old controls.
  train_mixed:
    matrix:
      capacity: ${domains.capacities}
      data: ${domains.data_sizes}
      seed: ${domains.seeds}
    cmd: python src/domainlens/stages train_mixed ${item.capacity} ${item.data} ${item.seed}
    params:
      - domains.training
      - domains.model
      - domains.capacities.${item.capacity}
      - domains.data_sizes.${item.data}
      - domains.seeds.${item.seed}
    deps:
      - data/domains/tokens
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - src/domainlens/stages/domain_training.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/training/bert
      - src/domainlens/training/engine
    outs:
      - models/domains/${item.capacity}/${item.data}/${item.seed}/mixed

  train_control:
    matrix:
      capacity: ${domains.capacities}
      data: ${domains.data_sizes}
      seed: ${domains.seeds}
      domain: ${domains.corpus.domains}
    cmd: python src/domainlens/stages train_control ${item.capacity} ${item.data} ${item.seed} ${item.domain}
    params:
      - domains.training
      - domains.model
      - domains.capacities.${item.capacity}
      - domains.data_sizes.${item.data}
      - domains.seeds.${item.seed}
    deps:
      - data/domains/tokens/${item.domain}
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - src/domainlens/stages/domain_training.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/training/bert
      - src/domainlens/training/engine
    outs:
      - models/domains/${item.capacity}/${item.data}/${item.seed}/control_${item.domain}

  # The mixed model again, from another start.
  train_other_seed:
    matrix:
      capacity: ${domains.controls.other_seed.capacities}
      data: ${domains.controls.other_seed.data_sizes}
      seed: ${domains.seeds}
    cmd: python src/domainlens/stages train_other_seed ${item.capacity} ${item.data} ${item.seed}
    params:
      - domains.training
      - domains.model
      - domains.capacities.${item.capacity}
      - domains.data_sizes.${item.data}
      - domains.seeds.${item.seed}
    deps:
      - data/domains/tokens
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - src/domainlens/stages/domain_training.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/training/bert
      - src/domainlens/training/engine
    outs:
      - models/domains/${item.capacity}/${item.data}/${item.seed}/other_seed

  # Each control again, with another data order and other masks.
  train_ceiling:
    matrix:
      capacity: ${domains.controls.ceiling.capacities}
      data: ${domains.controls.ceiling.data_sizes}
      seed: ${domains.seeds}
      domain: ${domains.corpus.domains}
    cmd: python src/domainlens/stages train_ceiling ${item.capacity} ${item.data} ${item.seed} ${item.domain}
    params:
      - domains.training
      - domains.model
      - domains.capacities.${item.capacity}
      - domains.data_sizes.${item.data}
      - domains.seeds.${item.seed}
    deps:
      - data/domains/tokens/${item.domain}
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - src/domainlens/stages/domain_training.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/training/bert
      - src/domainlens/training/engine
    outs:
      - models/domains/${item.capacity}/${item.data}/${item.seed}/ceiling_${item.domain}

  # Each control with as many documents as the mixed model.
  train_size_matched:
    matrix:
      capacity: ${domains.controls.size_matched.capacities}
      data: ${domains.controls.size_matched.data_sizes}
      seed: ${domains.seeds}
      domain: ${domains.corpus.domains}
    cmd: python src/domainlens/stages train_size_matched ${item.capacity} ${item.data} ${item.seed} ${item.domain}
    params:
      - domains.training
      - domains.model
      - domains.capacities.${item.capacity}
      - domains.data_sizes.${item.data}
      - domains.seeds.${item.seed}
      - domains.corpus.domains
    deps:
      - data/domains/tokens/${item.domain}
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - src/domainlens/stages/domain_training.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/training/bert
      - src/domainlens/training/engine
    outs:
      - models/domains/${item.capacity}/${item.data}/${item.seed}/size_matched_${item.domain}

  activations:
    matrix:
      capacity: ${domains.capacities}
      data: ${domains.data_sizes}
      seed: ${domains.seeds}
    cmd: python src/domainlens/stages activations ${item.capacity} ${item.data} ${item.seed}
    params:
      - domains.model
      - domains.reading
      - domains.activations
    deps:
      - models/domains/${item.capacity}/${item.data}/${item.seed}
      - data/domains/test
      - data/domains/tokenizer
      - src/domainlens/stages/domain_analysis.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokenizer.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/training/bert
      - src/domainlens/training/engine
      - src/domainlens/activations
    outs:
      - data/activations/${item.capacity}/${item.data}/${item.seed}

  # Streams from the checkpoints, so that scores over epochs store no activations.
  scores:
    matrix:
      capacity: ${domains.capacities}
      data: ${domains.data_sizes}
      seed: ${domains.seeds}
    cmd: python src/domainlens/stages scores ${item.capacity} ${item.data} ${item.seed}
    params:
      - domains.model
      - domains.reading
      - domains.scores
      - domains.controls
      - domains.training.checkpoints
    deps:
      - models/domains/${item.capacity}/${item.data}/${item.seed}
      - data/domains/test
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - data/domains/words
      - src/domainlens/stages/domain_analysis.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokenizer.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/training/bert
      - src/domainlens/training/engine
      - src/domainlens/activations
      - src/domainlens/similarity
      - src/domainlens/studies/rows.py
      - src/domainlens/studies/scoring.py
      - src/domainlens/studies/domains/pairs.py
      - src/domainlens/studies/domains/subsets.py
      - src/domainlens/corpora/words.py
    outs:
      - data/domains/scores/${item.capacity}/${item.data}/${item.seed}

  behaviour:
    matrix:
      capacity: ${domains.capacities}
      data: ${domains.data_sizes}
      seed: ${domains.seeds}
    cmd: python src/domainlens/stages behaviour ${item.capacity} ${item.data} ${item.seed}
    params:
      - domains.model
      - domains.controls
      - domains.training.mask_share
    deps:
      - models/domains/${item.capacity}/${item.data}/${item.seed}
      - data/domains/test
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - data/domains/words
      - data/activations/${item.capacity}/${item.data}/${item.seed}
      - src/domainlens/stages/domain_analysis.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/corpora/tokenizer.py
      - src/domainlens/corpora/tokens.py
      - src/domainlens/training/bert
      - src/domainlens/training/engine
      - src/domainlens/activations
      - src/domainlens/similarity
      - src/domainlens/studies/rows.py
      - src/domainlens/studies/domains/behaviour.py
      - src/domainlens/studies/domains/geometry.py
      - src/domainlens/studies/domains/inspection.py
    outs:
      - data/domains/behaviour/${item.capacity}/${item.data}/${item.seed}

  domain_tables:
    cmd: python src/domainlens/stages domain_tables
    params:
      - domains
    deps:
      - data/domains/scores
      - data/domains/behaviour
      - data/domains/words
      - data/domains/splits
      - data/domains/read.json
      - data/domains/splits.json
      - models/domains
      - src/domainlens/stages/tables.py
      - src/domainlens/studies/tables.py
      - src/domainlens/studies/rows.py
      - src/domainlens/studies/verdicts.py
      - src/domainlens/similarity
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/claims.py
    outs:
      - reports/domains/scores.csv: {cache: false}
      - reports/domains/losses.csv: {cache: false}
      - reports/domains/test_losses.csv: {cache: false}
      - reports/domains/claims.json: {cache: false}
      - reports/domains/runs.json: {cache: false}
      - reports/domains/plots: {cache: false}
      - reports/domains/replicates.csv
      - reports/domains/details
    metrics:
      - reports/domains/metrics.json: {cache: false}

  domains:
    cmd: python src/domainlens/stages domains
    params:
      - domains
    deps:
      - reports/domains/scores.csv
      - reports/domains/losses.csv
      - reports/domains/test_losses.csv
      - reports/domains/claims.json
      - reports/domains/details
      - src/domainlens/stages/pages.py
      - src/domainlens/reporting/domain_section.py
      - src/domainlens/reporting/domain_figures.py
      - src/domainlens/reporting/drawing.py
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/tables.py
      - src/domainlens/studies/rows.py
      - src/domainlens/similarity
      - src/domainlens/reporting/page.py
      - src/domainlens/reporting/page.html.jinja
    outs:
      - reports/domains/figures
      - reports/domains/section.json
      - reports/domains/index.html

  # ---- The structure study ----
  structure_text:
    cmd: python src/domainlens/stages structure_text
    params:
      - structure.text
    deps:
      - ${structure.path}
      - src/domainlens/stages/structure_data.py
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/corpora/readers
      - src/domainlens/corpora/tagged
    outs:
      - data/structure/text
      - data/structure/shared.safetensors
      - data/structure/vocabulary.json
      - data/structure/articles.json
      - data/structure/text.json

  structure_tags:
    cmd: python src/domainlens/stages structure_tags
    params:
      - structure.tasks
      - structure.tagger
      - structure.text.seed
    deps:
      - ${structure.path}
      - data/structure/vocabulary.json
      - data/structure/articles.json
      - src/domainlens/stages/structure_data.py
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/corpora/readers
      - src/domainlens/corpora/tagged
    outs:
      - data/structure/tags
      - data/structure/tags.json

  train_lm:
    matrix:
      seed: ${structure.seeds}
      kind: [lm, other_seed]
    cmd: python src/domainlens/stages train_lm ${item.seed} ${item.kind}
    params:
      - structure.language_model
      - structure.model
      - structure.seeds.${item.seed}
    deps:
      - data/structure/text
      - data/structure/vocabulary.json
      - src/domainlens/stages/structure_training.py
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/corpora/tagged/stream.py
      - src/domainlens/corpora/tagged/sentences.py
      - src/domainlens/training/lstm
      - src/domainlens/training/engine
    outs:
      - models/structure/${item.seed}/${item.kind}

  train_tagger:
    matrix:
      seed: ${structure.seeds}
      task: ${structure.tasks}
    cmd: python src/domainlens/stages train_tagger ${item.seed} ${item.task}
    params:
      - structure.taggers
      - structure.model
      - structure.seeds.${item.seed}
    deps:
      - data/structure/tags/${item.task}
      - data/structure/vocabulary.json
      - src/domainlens/stages/structure_training.py
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/corpora/tagged/stream.py
      - src/domainlens/corpora/tagged/sentences.py
      - src/domainlens/training/lstm
      - src/domainlens/training/engine
    outs:
      - models/structure/${item.seed}/tagger_${item.task}
      - models/structure/${item.seed}/shuffled_${item.task}

  structure_scores:
    matrix:
      seed: ${structure.seeds}
    cmd: python src/domainlens/stages structure_scores ${item.seed}
    params:
      - structure.scores
      - structure.tasks
      - structure.language_model
    deps:
      - models/structure/${item.seed}
      - data/structure/shared.safetensors
      - data/structure/text
      - data/structure/tags
      - src/domainlens/stages/structure_analysis.py
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/corpora/tagged/stream.py
      - src/domainlens/corpora/tagged/sentences.py
      - src/domainlens/training/lstm
      - src/domainlens/training/engine
      - src/domainlens/activations
      - src/domainlens/similarity
      - src/domainlens/studies/rows.py
      - src/domainlens/studies/structure/pairs.py
      - src/domainlens/studies/scoring.py
    outs:
      - data/structure/scores/${item.seed}

  probes:
    matrix:
      seed: ${structure.seeds}
      task: ${structure.tasks}
    cmd: python src/domainlens/stages probes ${item.seed} ${item.task}
    params:
      - structure.probes
      - structure.language_model
    deps:
      - models/structure/${item.seed}/lm
      - data/structure/tags/${item.task}
      - src/domainlens/stages/structure_analysis.py
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/corpora/tagged/stream.py
      - src/domainlens/corpora/tagged/sentences.py
      - src/domainlens/training/lstm
      - src/domainlens/training/engine
      - src/domainlens/activations
      - src/domainlens/similarity
      - src/domainlens/studies/rows.py
      - src/domainlens/studies/structure/pairs.py
      - src/domainlens/studies/structure/probes.py
    outs:
      - data/structure/probes/${item.seed}/${item.task}.parquet

  structure_tables:
    cmd: python src/domainlens/stages structure_tables
    params:
      - structure
    deps:
      - data/structure/scores
      - data/structure/probes
      - data/structure/text.json
      - data/structure/tags.json
      - models/structure
      - src/domainlens/stages/tables.py
      - src/domainlens/studies/tables.py
      - src/domainlens/studies/rows.py
      - src/domainlens/studies/verdicts.py
      - src/domainlens/similarity
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/structure/claims.py
      - src/domainlens/studies/structure/settling.py
    outs:
      - reports/structure/scores.csv: {cache: false}
      - reports/structure/losses.csv: {cache: false}
      - reports/structure/test_losses.csv: {cache: false}
      - reports/structure/claims.json: {cache: false}
      - reports/structure/runs.json: {cache: false}
      - reports/structure/plots: {cache: false}
      - reports/structure/replicates.csv
      - reports/structure/details
    metrics:
      - reports/structure/metrics.json: {cache: false}

  structure:
    cmd: python src/domainlens/stages structure
    params:
      - structure
    deps:
      - reports/structure/scores.csv
      - reports/structure/losses.csv
      - reports/structure/test_losses.csv
      - reports/structure/claims.json
      - reports/structure/details
      - src/domainlens/stages/pages.py
      - src/domainlens/reporting/structure_section.py
      - src/domainlens/reporting/structure_figures.py
      - src/domainlens/reporting/drawing.py
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/tables.py
      - src/domainlens/studies/rows.py
      - src/domainlens/similarity
      - src/domainlens/reporting/page.py
      - src/domainlens/reporting/page.html.jinja
    outs:
      - reports/structure/figures
      - reports/structure/section.json
      - reports/structure/index.html

  # ---- Both ----
  report:
    cmd: python src/domainlens/stages report
    deps:
      - reports/domains/section.json
      - reports/domains/figures
      - reports/structure/section.json
      - reports/structure/figures
      - src/domainlens/stages/pages.py
      - src/domainlens/reporting/page.py
      - src/domainlens/reporting/page.html.jinja
    outs:
      - reports/index.html

  sync:
    cmd: python src/domainlens/stages sync
    deps:
      - reports/index.html
    always_changed: true

plots:
  - domain_scores:
      title: SVCCA of mixed against control, largest cell
      x: epoch
      y:
        reports/domains/plots/dynamics.csv: [first_layer, last_layer]
      y_label: SVCCA
  - domain_loss:
      title: Validation loss, largest cell
      x: epoch
      y:
        reports/domains/plots/loss.csv: [mixed, control]
      y_label: loss
  - structure_scores:
      title: SVCCA against the final language model
      x: epoch
      y:
        reports/structure/plots/dynamics.csv: [embedding, lstm_1, lstm_2]
      y_label: SVCCA
  - structure_loss:
      title: Validation loss of the language model
      x: epoch
      y:
        reports/structure/plots/loss.csv: [val_loss, unigram_loss]
      y_label: loss
