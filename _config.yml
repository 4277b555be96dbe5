title: Vanishing Gradients
author: The Vanishing Gradients authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", _build, build, web]

execute:
  execute_notebooks: inline  # the only mode in which {eval} works
  raise_on_error: true
  stderr_output: error  # a stray numpy warning fails the build
  eval_regex: ".*"
  timeout: 600

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  recursive_update: true  # or the theme options below would replace all the others
  extra_extensions:
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - helpers.book
  config:
    myst_heading_anchors: 3
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    autodoc_typehints: none
    autodoc_member_order: bysource
    default_role: literal
    html_favicon: _static/icon.svg
    togglebutton_open_on_print: false  # so that a chapter prints as a problem sheet
    html_context: {default_mode: auto}
    html_theme_options:
      navbar_persistent: []  # or there are two search buttons
      back_to_top_button: false  # it floats over the plots
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: a11y-high-contrast-dark
