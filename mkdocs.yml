site_name: grammarc
site_dir: build/manual
strict: true
use_directory_urls: false  # so that the pages also open from disk
exclude_docs: hooks.py
hooks: [docs/hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # so that a page asks no other host for anything
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - toc: { permalink: true }
  - pymdownx.superfences
  - pymdownx.highlight:
      extend_pygments_lang: [{ name: cfg, lang: grammarc, options: {} }]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., runtime]
          options:
            allow_inspection: false
            docstring_options: { warnings: false }  # an entry under Args may name several arguments
            docstring_section_style: list
            members_order: source
            separate_signature: true
            show_signature_annotations: true
            show_overloads: false
            show_source: false
            show_root_toc_entry: false
            filters: ["!^_"]

nav:
  - index.md
  - Write a spec: [tutorial.md, spec-reference.md, editor.md, readers.md, grounding.md, python-api.md, recovering.md]
  - Run it on a model: [enforcing.md, results.md, models.md, own-model.md, commands.md, jobs.md]
  - Train with it: [teaching.md, losses.md, energy.md]
  - Put it in an application: [application.md, servers.md, tools.md, documents.md, masks.md]
  - Reference:
      - reference/grammarc.md
      - reference/runtime.md
      - reference/backends.md
      - reference/training.md
      - reference/commands.md
      - limits.md
      - formats.md
      - glossary.md
  - Benchmarks:
      - benchmarks/meaning.md
      - benchmarks/accuracy.md
      - benchmarks/nudging.md
      - benchmarks/speed.md
      - benchmarks/validity.md
      - benchmarks/applications.md
      - benchmarks/training.md
