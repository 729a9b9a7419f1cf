site_name: doxa
site_description: Bayesian opinion dynamics under partisans and disinformation
strict: true
use_directory_urls: false # the site also opens from the file system
exclude_docs: |
  /*.py
  __pycache__/
not_in_nav: examples/*
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]

hooks: [docs/site_hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false } # the tests compare them
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight: { noclasses: true, pygments_style: default }
  - pymdownx.superfences

nav:
  - Home: README.md
  - Start: [getting-started.md, explorer.md, reference.md]
  - Networks: [network-model.md, stability.md, changes.md, recovery.md, partisan-harm.md, polarisation.md, classic.md, fitting.md]
  - Elections: [elections.md, electorate.md, campaigns.md]
  - Polls: [polls.md, whole-elections.md, backtest.md]
  - Files: [networks.md, poll-tables.md, stored-data.md, export.md, limits.md]
  - Scale: [studies.md, gpu.md, speed.md]
  - The papers: [papers.md, claims.md, departures-network.md, departures-elections.md]
  - Contributing: [architecture.md, CHANGELOG.md]
