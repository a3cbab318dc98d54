"""Google's Dotprompt format: YAML frontmatter, Picoschema, and a Handlebars template.

Google's engine tokenizes and evaluates the template. The parser, and the split into messages,
are ours: that is where line numbers come from, and what keeps a value from becoming a message.
"""
