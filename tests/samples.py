"""One network with every kind of node and detail, and small files in other programs' styles."""

import math

import beliefnet as bn

EVERYTHING = bn.Network(
    [
        bn.Node(
            "Age",
            ["young", "old"],
            [1 / 3, 2 / 3],
            title='Age in "years"',
            description="Возраст\nsecond line",
            position=(10.5, -20),
            state_titles=["Under 60", "60 and over"],
            bounds=[0, 60, math.inf],
            saved_finding="old",
        ),
        bn.Node(
            "Dose",
            ["low", "high"],
            [[0.5, 0.5]] * 2,
            ["Age"],
            levels=[2.5, 1],
            assumed_uniform=True,
        ),
        bn.NoisyOr("Fever", causes={("Age", "young"): 0.3, ("Dose", "high"): 0.1}, leak=0.01),
        bn.NoisyMax(
            "Pain", ["bad", "mild", "none"], {("Fever", "yes"): [0.1, 0.6, 0.3]}, off="none"
        ),
        bn.Deterministic(
            "Ill", ["no", "yes"], ["yes", "yes", "no"] + ["yes"] * 3, ["Fever", "Pain"]
        ),
    ],
    name="A clinic",
    description="One of each <kind>",
)

# In each of these, P(A) = (.25, .75), and B's rows are (.5, .25, .25) and (.1, .2, .7).
STYLES = {
    "XMLBIF 0.2": """<?XML VERSION="1.0"?><!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*>]><BIF><NETWORK>
        <VARIABLE><NAME>A</NAME><TYPE>discrete</TYPE><VALUE>n</VALUE><VALUE>y</VALUE></VARIABLE>
        <VARIABLE><NAME>B</NAME><VALUE>a</VALUE><VALUE>b</VALUE><VALUE>c</VALUE></VARIABLE>
        <PROBABILITY><FOR>A</FOR><TABLE>.25 .75</TABLE></PROBABILITY>
        <PROBABILITY><FOR>B</FOR><GIVEN>A</GIVEN><TABLE>.5 .1 .25 .2 .25 .7</TABLE></PROBABILITY>
        </NETWORK></BIF>""",
    "XMLBIF in a namespace": """<BIF VERSION="0.3" xmlns="urn:x"><NETWORK><!- no comment ->
        <DEFINITION><FOR>B</FOR><GIVEN> A </GIVEN><TABLE>.5 .25 <!-- 9 --> .25
        .1 .2 .7</TABLE></DEFINITION><DEFINITION><FOR>A</FOR><TABLE>.25 .75</TABLE></DEFINITION>
        <VARIABLE><NAME>A</NAME><OUTCOME>n</OUTCOME><OUTCOME>y</OUTCOME></VARIABLE>
        <VARIABLE><NAME>B</NAME><OUTCOME>a</OUTCOME><OUTCOME>b</OUTCOME><OUTCOME/></VARIABLE>
        </NETWORK></BIF>""",
    "XDSL with turned strengths": """<smile><nodes>
        <noisymax id="A"><state id="n"/><state id="y"/><parameters>.25 .75</parameters></noisymax>
        <noisymax id="B"><state id="a"/><state id="b"/><state id="c"/><parents>A</parents>
        <strengths>1 0</strengths><parameters>.1 .2 .7 .5 .25 .25 0 0 1</parameters></noisymax>
        </nodes></smile>""",
    "NET class": """% 1 2 {\rclass C { inputs = (); outputs = ();
        discrete node A { states = ("" ""); subtype = boolean; label = "50% ; }"; }
        node B { subtype = interval; states = ("" "" ""); state_values = (-infinity 0 1 2); }
        potential (A |) { data = (1 3); experience = (7); }
        potential (B | A) { model_nodes = (); model_data = (x); data = ((2 1 1) % 7;
        (0.1 0.2 0.7)); } }""",
    "DNE of old": """bnet N { define node T { kind = NATURE; numstates = 2; };
        node Note { kind = CONSTANT; title = "a\\\n  \\| b"; };
        node A (T) { probs = // 0.9;\n (0.25); font = font {size= 9;}; };
        node B { discrete = FALSE; levels = (0, 0, 1, INFINITY); parents = (A);
        probs = (.5, .25, .25, /* 3 */ .1, .2, .7); }; };""",
    "DSC": """belief network "x" properties { type p = string; }
        node A { name : "a;"; type : discrete [ 2 ] = { "n", "y" }; position : (1, 2); }
        node B { type : discrete[3]; } probability (A) { .25, .75; }
        probability (B | A) { (1) : .1, .2, .7; default : .5, .25, .25; }""",
    "UAI, child first": "MARKOV 2 2 3 2 2 1 0 1 0 6 .5 .1 .25 .2 .25 .7 2 2.5e-1 .75",
}
