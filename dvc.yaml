# domainlens layout 3
# The studies, top to bottom. `dvc repro domains` or `dvc repro structure` builds one alone.
# Each stage lists all the code that shapes its output.
# `domainlens run` turns a study's lines, from >>> to <<<, into comments while params.yaml lacks it.

stages:
  # >>> domains
  download:
    cmd: python src/domainlens/stages download
    params:
      - domains.corpus
    deps:
      - ${domains.corpus.path}
      - src/domainlens/corpora
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/data.py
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
      - src/domainlens/corpora
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/data.py
    outs:
      - data/domains/splits
      - data/domains/words
      - data/domains/splits.json

  tokenizer:
    cmd: python src/domainlens/stages tokenizer
    params:
      - domains.tokenizer
      - domains.model
    deps:
      - data/domains/splits
      - data/domains/words
      - src/domainlens/corpora
      - src/domainlens/models
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/tokenizing.py
    outs:
      - data/domains/tokenizer

  encode:
    cmd: python src/domainlens/stages encode
    params:
      - domains.max_pieces
    deps:
      - data/domains/splits
      - data/domains/tokenizer
      - src/domainlens/corpora
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/data.py
    outs:
      - data/domains/tokens
      - data/domains/test
      - data/domains/cut_off.json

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
      - src/domainlens/corpora
      - src/domainlens/models
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/start.py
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
      - src/domainlens/corpora/encoded
      - src/domainlens/models/architectures
      - src/domainlens/training
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/training.py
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
      - src/domainlens/corpora/encoded
      - src/domainlens/models/architectures
      - src/domainlens/training
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/training.py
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
      - src/domainlens/corpora/encoded
      - src/domainlens/models/architectures
      - src/domainlens/training
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/training.py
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
      - src/domainlens/corpora/encoded
      - src/domainlens/models/architectures
      - src/domainlens/training
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/training.py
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
      - src/domainlens/corpora/encoded
      - src/domainlens/models/architectures
      - src/domainlens/training
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/training.py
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
      - src/domainlens/corpora
      - src/domainlens/models
      - src/domainlens/training
      - src/domainlens/similarity
      - src/domainlens/analysis/measuring
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/measuring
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
      - data/domains/tokens
      - data/domains/test
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - data/domains/words
      - src/domainlens/corpora
      - src/domainlens/models
      - src/domainlens/training
      - src/domainlens/similarity
      - src/domainlens/analysis/measuring
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/measuring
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
      - data/domains/tokens
      - data/domains/test
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - data/domains/words
      - data/activations/${item.capacity}/${item.data}/${item.seed}
      - src/domainlens/corpora
      - src/domainlens/models
      - src/domainlens/training
      - src/domainlens/similarity
      - src/domainlens/analysis/measuring
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/measuring
    outs:
      - data/domains/behaviour/${item.capacity}/${item.data}/${item.seed}

  # The seeds that some cells have beyond the others': one stage trains all of a cell's models.
  init_replicate:
    matrix:
      capacity: ${domains.more_seeds.capacities}
      seed: ${domains.more_seeds.seeds}
    cmd: python src/domainlens/stages init_replicate ${item.capacity} ${item.seed}
    params:
      - domains.model
      - domains.capacities.${item.capacity}
      - domains.more_seeds.seeds.${item.seed}.init
    deps:
      - data/domains/tokenizer
      - models/pretrained
      - src/domainlens/corpora
      - src/domainlens/models
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/start.py
    outs:
      - models/initial/${item.capacity}/${item.seed}

  train_replicate:
    matrix:
      capacity: ${domains.more_seeds.capacities}
      data: ${domains.more_seeds.data_sizes}
      seed: ${domains.more_seeds.seeds}
    cmd: python src/domainlens/stages train_replicate ${item.capacity} ${item.data} ${item.seed}
    params:
      - domains.training
      - domains.model
      - domains.controls
      - domains.corpus.domains
      - domains.capacities.${item.capacity}
      - domains.data_sizes.${item.data}
      - domains.more_seeds.seeds.${item.seed}
    deps:
      - data/domains/tokens
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - src/domainlens/corpora/encoded
      - src/domainlens/models/architectures
      - src/domainlens/training
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/training.py
    outs:
      - models/domains/${item.capacity}/${item.data}/${item.seed}

  measure_replicate:
    matrix:
      capacity: ${domains.more_seeds.capacities}
      data: ${domains.more_seeds.data_sizes}
      seed: ${domains.more_seeds.seeds}
    cmd: python src/domainlens/stages measure_replicate ${item.capacity} ${item.data} ${item.seed}
    params:
      - domains.model
      - domains.reading
      - domains.scores
      - domains.activations
      - domains.controls
      - domains.training.mask_share
      - domains.training.checkpoints
    deps:
      - models/domains/${item.capacity}/${item.data}/${item.seed}
      - data/domains/tokens
      - data/domains/test
      - data/domains/tokenizer
      - models/initial/${item.capacity}/${item.seed}
      - data/domains/words
      - src/domainlens/corpora
      - src/domainlens/models
      - src/domainlens/training
      - src/domainlens/similarity
      - src/domainlens/analysis/measuring
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/measuring
    outs:
      - data/activations/${item.capacity}/${item.data}/${item.seed}
      - data/domains/scores/${item.capacity}/${item.data}/${item.seed}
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
      - data/domains/cut_off.json
      - models/domains
      - src/domainlens/corpora
      - src/domainlens/similarity
      - src/domainlens/analysis
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/judging
    outs:
      - reports/domains/scores.csv: {cache: false}
      - reports/domains/losses.csv: {cache: false}
      - reports/domains/test_losses.csv: {cache: false}
      - reports/domains/specialist.csv: {cache: false}
      - reports/domains/likeness.csv: {cache: false}
      - reports/domains/stitching.csv: {cache: false}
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
      - reports/domains/specialist.csv
      - reports/domains/likeness.csv
      - reports/domains/claims.json
      - reports/domains/details
      - src/domainlens/corpora
      - src/domainlens/similarity
      - src/domainlens/analysis
      - src/domainlens/reporting
      - src/domainlens/studies/domains/grid.py
      - src/domainlens/studies/domains/judging
      - src/domainlens/studies/domains/report
    outs:
      - reports/domains/figures
      - reports/domains/figures.txt: {cache: false}
      - reports/domains/section.json
      - reports/domains/index.html
  # <<< domains

  # >>> structure
  structure_text:
    cmd: python src/domainlens/stages structure_text
    params:
      - structure.text
    deps:
      - ${structure.path}
      - src/domainlens/corpora
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/structure/data.py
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
      - src/domainlens/corpora
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/structure/data.py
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
      - src/domainlens/corpora/encoded
      - src/domainlens/models/architectures
      - src/domainlens/training
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/structure/training.py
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
      - src/domainlens/corpora/encoded
      - src/domainlens/models/architectures
      - src/domainlens/training
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/structure/training.py
    outs:
      - models/structure/${item.seed}/tagger_${item.task}
      - models/structure/${item.seed}/shuffled_${item.task}

  structure_scores:
    matrix:
      seed: ${structure.seeds}
    cmd: python src/domainlens/stages structure_scores ${item.seed}
    params:
      - structure.scores
      - structure.model
      - structure.tasks
      - structure.language_model
    deps:
      - models/structure/${item.seed}
      - data/structure/shared.safetensors
      - data/structure/text
      - data/structure/tags
      - src/domainlens/corpora/encoded
      - src/domainlens/models
      - src/domainlens/training
      - src/domainlens/similarity
      - src/domainlens/analysis/measuring
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/structure/measuring
    outs:
      - data/structure/scores/${item.seed}

  probes:
    matrix:
      seed: ${structure.seeds}
      task: ${structure.tasks}
    cmd: python src/domainlens/stages probes ${item.seed} ${item.task}
    params:
      - structure.probes
      - structure.model
      - structure.language_model
    deps:
      - models/structure/${item.seed}/lm
      - data/structure/tags/${item.task}
      - src/domainlens/corpora/encoded
      - src/domainlens/models
      - src/domainlens/training
      - src/domainlens/similarity
      - src/domainlens/analysis/measuring
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/structure/measuring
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
      - src/domainlens/similarity
      - src/domainlens/analysis
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/structure/judging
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
      - src/domainlens/similarity
      - src/domainlens/analysis
      - src/domainlens/reporting
      - src/domainlens/studies/structure/grid.py
      - src/domainlens/studies/structure/report
    outs:
      - reports/structure/figures
      - reports/structure/figures.txt: {cache: false}
      - reports/structure/section.json
      - reports/structure/index.html
  # <<< structure

  # >>> series
#~  series_text:
#~    cmd: python src/domainlens/stages series_text
#~    params:
#~      - series.corpus
#~    deps:
#~      - ${series.corpus.path}
#~      - src/domainlens/corpora
#~      - src/domainlens/studies/series/grid.py
#~      - src/domainlens/studies/series/text.py
#~    outs:
#~      - data/series/text.json
#~
#~  # It looks for new checkpoints each time, and reads only those.
#~  series_states:
#~    cmd: python src/domainlens/stages series_states
#~    always_changed: true
#~    params:
#~      - series.reading
#~    deps:
#~      - data/series/text.json
#~      - src/domainlens/corpora
#~      - src/domainlens/models
#~      - src/domainlens/similarity
#~      - src/domainlens/analysis/measuring
#~      - src/domainlens/analysis/stored
#~      - src/domainlens/studies/series/grid.py
#~      - src/domainlens/studies/series/reading
#~    outs:
#~      - data/series/states: {persist: true}
#~      - reports/series/commits.json: {cache: false, persist: true}
#~
#~  series_tables:
#~    cmd: python src/domainlens/stages series_tables
#~    params:
#~      - series
#~    deps:
#~      - data/series/states
#~      - src/domainlens/corpora
#~      - src/domainlens/models/checkpoints
#~      - src/domainlens/similarity
#~      - src/domainlens/analysis
#~      - src/domainlens/studies/series/grid.py
#~      - src/domainlens/studies/series/measuring
#~    outs:
#~      - reports/series/scores.csv: {cache: false}
#~      - reports/series/losses.csv: {cache: false}
#~      - reports/series/test_losses.csv: {cache: false}
#~      - reports/series/geometry.csv: {cache: false}
#~      - reports/series/checkpoints.csv: {cache: false}
#~      - reports/series/settling.csv: {cache: false}
#~      - reports/series/between_domains.csv: {cache: false}
#~      - reports/series/series.json: {cache: false}
#~      - reports/series/claims.json: {cache: false}
#~      - reports/series/runs.json: {cache: false}
#~      - reports/series/details
#~    metrics:
#~      - reports/series/metrics.json: {cache: false}
#~
#~  series:
#~    cmd: python src/domainlens/stages series
#~    deps:
#~      - reports/series/scores.csv
#~      - reports/series/losses.csv
#~      - reports/series/geometry.csv
#~      - reports/series/checkpoints.csv
#~      - reports/series/settling.csv
#~      - reports/series/between_domains.csv
#~      - reports/series/series.json
#~      - reports/series/details
#~      - src/domainlens/corpora
#~      - src/domainlens/models/checkpoints
#~      - src/domainlens/similarity
#~      - src/domainlens/analysis
#~      - src/domainlens/reporting
#~      - src/domainlens/studies/series
#~    outs:
#~      - reports/series/figures
#~      - reports/series/figures.txt: {cache: false}
#~      - reports/series/section.json
#~      - reports/series/index.html
  # <<< series

  report:
    cmd: python src/domainlens/stages report
    deps:
      # >>> domains
      - reports/domains/section.json
      - reports/domains/figures
      # <<< domains
      # >>> structure
      - reports/structure/section.json
      - reports/structure/figures
      # <<< structure
      # >>> series
#~      - reports/series/section.json
#~      - reports/series/figures
      # <<< series
      - src/domainlens/similarity
      - src/domainlens/analysis
      - src/domainlens/reporting
      - src/domainlens/stages/report.py
    outs:
      - reports/index.html

  sync:
    cmd: python src/domainlens/stages sync
    deps:
      - reports/index.html
    always_changed: true

plots:
  # >>> domains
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
  # <<< domains
  # >>> structure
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
  # <<< structure
