"""Makes the program of a seed."""

from generator import contractions, control, elementwise, idioms, layout, reductions
from generator.builder import Builder
from generator.program import Program, Region

FAMILIES = [elementwise, layout, reductions, contractions, control, idioms]


def grow(b):
    """Each program favours some families, so that long chains of every kind occur."""
    odds = {}
    for family in FAMILIES:
        favour = b.choose(0.2, 1, 1, 4)
        odds |= {recipe: weight * favour for recipe, weight in family.RECIPES.items()}
    steps = b.between(2, 5 if b.large else 10)
    while steps:
        (recipe,) = b.random.choices(list(odds), list(odds.values()))
        steps -= b.attempt(recipe) is not None


def choose_results(b):
    """Whatever nothing reads, and now and then an inner value, an input, a constant or a repeat."""
    read = {value for node in b.nodes for value in node.uses()}
    made = [value for node in b.nodes for value in node.results if value.element != "shape"]
    results = [value for value in made if value in b.pool and value not in read]
    if len(results) > 1 and b.chance(0.1):
        results.pop(0)  # leaves dead code
    for others in b.pool, list(b.inputs), made, results:
        if b.chance(0.15):
            results.append(b.choose(*others))
    return b.random.sample(results, len(results))


def other_request(b, body):
    """Fresh inputs in which one hidden extent has changed, or None if the program refuses them."""
    hidden = [(x, axis) for x in body.arguments for axis in range(x.rank) if x.hidden[axis]]
    shapes = {x: list(x.shape) for x in body.arguments}
    if hidden:
        chosen, chosen_axis = b.choose(*hidden)
        old = chosen.shape[chosen_axis]
        new = b.choose(1, old + 1, old + 2, old + 6, 2 * old, b.extent(2 * old))
        alone = b.chance(0.3)
        for x, axis in [(chosen, chosen_axis)] if alone else hidden:
            shapes[x][axis] = new if x.shape[axis] == old else x.shape[axis]
    request = [b.inputs[x](tuple(shape)) for x, shape in shapes.items()]
    try:
        body.run(request)
    except ValueError:
        return None
    return request


def make(seed):
    b = Builder(seed)
    grow(b)
    body = Region(list(b.inputs), b.nodes, choose_results(b))
    requests = [[b.known[x] for x in body.arguments]]
    for _ in range(1 if b.large else 6):
        if len(requests) < 3 and (request := other_request(b, body)):
            requests.append(request)
    return Program(body, requests)
