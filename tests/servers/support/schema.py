"""Cordon rewrites a schema into the form that every assistant takes, so only its meaning is compared."""

# These say nothing once the references are written out.
WITHOUT_MEANING = {"$schema", "$defs", "definitions"}


def canonical(schema, root, open_references=()):
    if isinstance(schema, list):
        return [canonical(item, root, open_references) for item in schema]
    if not isinstance(schema, dict):
        return schema
    reference = schema.get("$ref")
    if isinstance(reference, str) and reference not in open_references:
        target = root
        for step in reference.split("/")[1:]:
            target = target[int(step) if isinstance(target, list) else step]
        siblings = {keyword: value for keyword, value in schema.items() if keyword != "$ref"}
        return canonical(target | siblings, root, (*open_references, reference))
    return {
        keyword: canonical(value, root, open_references)
        for keyword, value in schema.items()
        if keyword not in WITHOUT_MEANING and (keyword, value) not in [("items", {}), ("properties", {})]
    }
