"""Write the made-up data of company.toml: `python examples/company/generate.py`.

A company has named its products, services, rooms and projects after the same few birds and trees.
Its notes use now a full name, now only the shared one.
"""

import csv
import json
import random
import re
from pathlib import Path

HERE = Path(__file__).parent
SHARED = "Heron Falcon Juniper Maple Osprey Cedar Kestrel Aspen Raven Willow Condor Birch"
TEAMS = "Payments Growth Platform Logistics Research Security"
KINDS = {
    "product": (
        "{} Suite",
        "A product sold to customers by subscription, with licences, pricing and demos.",
    ),
    "service": ("{} API", "A backend service with deploys, latency alerts, logs and a database."),
    "room": (
        "{} Room",
        "A meeting room with a projector, chairs and a whiteboard, booked by calendar.",
    ),
    "project": ("Project {}", "A project with a budget, milestones, a sponsor and a deadline."),
}
SENTENCES = {
    "product": (
        "Three customers renewed their {} subscription.|The pricing page for {} is out of date."
        "|A reseller asked for a demo of {}.|We sold forty more licences of {}."
        "|A trial of {} turned into a contract."
    ),
    "service": (
        "Latency alerts fired for {} overnight.|The last deploy of {} was rolled back."
        "|The logs of {} show database timeouts.|{} returned errors for ten minutes."
        "|We doubled the replicas behind {}."
    ),
    "room": (
        "The projector in {} is broken again.|I booked {} for the workshop."
        "|Someone left a charger in {}.|We need more chairs in {}.|Lunch is served in {} today."
    ),
    "project": (
        "The budget for {} was approved.|{} missed its second milestone."
        "|The sponsor wants a new deadline for {}.|The kickoff of {} went well."
        "|The scope of {} keeps growing."
    ),
}
VAGUE = "{team} is responsible for {}.|Ask {team} about {}.|{team} sent an update on {}."
"""Only the graph can tell what these mean."""


def knowledge_base(draw):
    teams = [{"id": f"T-{n:02}", "name": f"{name} team"} for n, name in enumerate(TEAMS.split(), 1)]
    things = []
    for shared in SHARED.split():
        for kind, team in zip(draw.sample(sorted(KINDS), 3), draw.sample(teams, 3), strict=True):
            name, description = KINDS[kind]
            thing = {"id": f"{len(things) + 1:04}", "name": name.format(shared), "types": kind}
            more = {"shared": shared, "team": team, "count": draw.randint(2, 9)}
            things.append(thing | more | {"description": description})
    return teams, things


def note(draw, things):
    text = ""
    mentions = []
    chosen = draw.choices(things, [thing["count"] for thing in things], k=draw.randint(1, 3))
    for thing in {thing["shared"]: thing for thing in chosen}.values():
        forms = VAGUE if draw.random() < 0.3 else SENTENCES[thing["types"]]
        slots = {
            "{}": (thing[draw.choice(["name", "shared"])], thing["id"]),
            "{team}": (thing["team"]["name"], thing["team"]["id"]),
        }
        for piece in re.split(r"({\w*})", draw.choice(forms.split("|")) + " "):
            spelling, entity = slots.get(piece, (piece, None))
            if entity:
                mentions.append({"start": len(text), "end": len(text + spelling), "entity": entity})
            text += spelling
    return {"text": text.strip(), "mentions": mentions}


def write_table(name, header, rows):
    with (HERE / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_notes(name, notes):
    (HERE / name).write_text("".join(json.dumps(one) + "\n" for one in notes))


if __name__ == "__main__":
    draw = random.Random(1)
    teams, things = knowledge_base(draw)
    columns = ["id", "name", "types", "description"]
    records = things + [team | {"types": "team"} for team in teams]
    write_table("entities.csv", columns, [[one.get(c) for c in columns] for one in records])
    aliases = [(thing["shared"], thing["id"], thing["count"]) for thing in things]
    aliases += [(one["name"], one["id"], 1) for one in records]
    write_table("aliases.csv", ["alias", "id", "count"], aliases)
    triples = [(thing["team"]["id"], "owns", thing["id"]) for thing in things]
    write_table("triples.csv", ["head", "relation", "tail"], triples)
    write_notes("notes.jsonl", [{"text": note(draw, things)["text"]} for _ in range(500)])
    write_notes("dev.jsonl", [note(draw, things) for _ in range(120)])
