# `make docs` fills target/pages, and builds the manual from it into target/manual.
site_name: genhuber
docs_dir: target/pages
site_dir: target/manual
use_directory_urls: false
exclude_docs: __pycache__/

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

nav:
  - Home: README.md
  - Start:
      - docs/choosing.md
      - docs/recipes.md
      - docs/peers.md
  - Topics:
      - docs/centers.md
      - docs/outliers.md
      - docs/tables.md
      - docs/losses.md
      - docs/learning.md
      - docs/frameworks.md
      - docs/inputs.md
      - docs/rust.md
  - docs/api.md
  - Background:
      - docs/performance.md
      - docs/paper.md
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 4 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          # It reads the source, so neither the extension nor any optional library is needed.
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            # Many docstrings leave types to the signature, and share parameters with `center`.
            docstring_options: { warn_missing_types: false }
            heading_level: 2
            members_order: source
            filters: ["!^_", "^__call__$"]
            merge_init_into_class: true
            separate_signature: true
            show_overloads: false
            show_root_heading: true
            show_source: false
            show_submodules: true
