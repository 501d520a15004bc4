"""The run page's drawings of a network."""

import numpy as np

from quadbot.analysis.pages.cppn_chart import cppn_chart
from quadbot.analysis.pages.run_charts import with_stages
from quadbot.analysis.pages.weight_charts import weight_charts
from quadbot.evolve.defaults import make_settings
from quadbot.evolve.run_folder.records import Cppn, CppnLink, CppnNode
from quadbot.evolve.substrate import decoder_of


def maps_of(settings):
    decoder = decoder_of(settings)
    (controller,) = decoder.from_vectors(
        np.random.default_rng(0).uniform(1, 2, (1, decoder.size)).astype("f4")
    )
    return controller, {one.title: one.chart["data"][0] for one in weight_charts(settings, controller)}


def test_a_weight_lies_in_its_targets_tile_at_its_sources_place():
    controller, maps = maps_of(make_settings("paper"))
    inputs = maps["inputs to hidden nodes"]
    row, column = 2 * 5 + 1, 4 * 6 + 3  # a tile is 4 x 5, and has a gap
    assert inputs["text"][row][column] == "back-left touch to back-right hidden 5"
    assert inputs["z"][row][column] == round(float(controller["input_weights"][14, 8]), 4)


def test_every_weight_of_the_legs_substrate_is_drawn():
    controller, maps = maps_of(make_settings("table", substrate={"recurrent": True}))
    drawn = sum(np.count_nonzero(np.nan_to_num(one["z"])) for one in maps.values())
    assert drawn == sum(
        np.count_nonzero(controller[name]) for name in controller.dtype.names if "weights" in name
    )


def test_a_large_cppns_nodes_are_labelled_and_apart():
    hidden = [CppnNode(id=2 + n, name="", function="sine", depth=0.5) for n in range(40)]
    ends = [CppnNode(id=n, name=name, function="", depth=n) for n, name in enumerate(("bias", "weight"))]
    links = [
        CppnLink(source=a, target=b, weight=1.0) for one in hidden for a, b in ((0, one.id), (one.id, 1))
    ]
    chart = cppn_chart(Cppn(nodes=(*ends, *hidden), links=tuple(links)))
    nodes = chart["data"][-1]
    assert all(nodes["text"])
    assert np.diff(sorted(nodes["y"][2:])).min() * chart["layout"]["height"] > 25


def test_a_hybrids_switch_is_marked_once_it_has_happened():
    settings = make_settings("paper", encoding="hybrid", generations=10)
    assert with_stages({"layout": {}}, settings, 5) == {"layout": {}}
    assert with_stages({"layout": {}}, settings, 6)["layout"]["shapes"][0]["x0"] == 5.5
