"""Train the network of index/match/network.py, and write its weights.

It learns to lift the true place's evidence above that of the best wrong places, which the
product's own scan finds anew for each example. Needs torch, and Debian's apt-get.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
import material
from examples import example

from tunehound.index.match import evidence, network, surface, votes
from tunehound.index.match.contrasts import CONTRASTS, Contrasts
from tunehound.index.match.network import EDGE, LAG, LAYERS
from tunehound.index.match.places import Place, Warp, in_songs
from tunehound.index.match.points import CELLS, cell_of
from tunehound.index.match.timeline import lay_out
from tunehound.index.match.tuning import TUNING

BATCH, VOTERS, CANDIDATES, RIVALS = 6, 400, 100, 8
LEVELLING = 20
AIM = 1.9  # the ratio of evidence beyond which an example has little more to teach


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        inputs = (CONTRASTS, *(layer[0] for layer in LAYERS))
        self.layers = torch.nn.ModuleList(
            torch.nn.Conv2d(before, after, 3, dilation=(frames, bins))
            for before, (after, frames, bins) in zip(inputs, LAYERS, strict=False)
        )
        with torch.no_grad():  # start from the plain contrast of each cell, passed straight through
            for layer, tap in zip(self.layers, (1, 1, 2, 1), strict=True):
                layer.weight[:2] *= 0.1
                layer.bias[:] = 0
                for half in range(2):
                    layer.weight[half, half, tap, 1] = 1

    def forward(self, contrasts):
        """From (example, contrast, frame, bin) to (example, frame, cell)."""
        rows = contrasts[..., EDGE:-EDGE].bfloat16()
        with torch.autocast("cpu", torch.bfloat16):
            for layer in self.layers:
                frames, bins = layer.dilation
                rows = layer(functional.pad(rows, (bins, bins, 2 * frames, 0)))
                rows = rows[:, :, LAG:] if layer is self.layers[-1] else rows.relu()
        return functional.pad(rows.float().permute(0, 2, 3, 1).flatten(2), (2 * EDGE, 2 * EDGE))

    def save(self, path):
        tables = (torch.cat([c.weight.flatten(1), c.bias[:, None]], 1) for c in self.layers)
        np.savez(path, *(table.detach().numpy() for table in tables))


def less_chance(raw):
    """The twin of surface.py's, but for its scale, which a ratio does not need."""
    reach, near_share, overall_share, *_ = TUNING.chance
    frames = torch.arange(raw.shape[1])
    near = (abs(frames - frames[:, None]) <= reach).float()
    chance = near_share * near / near.sum(1, keepdim=True) + overall_share / len(frames)
    return raw - chance @ raw


def evidence_of(values, found):
    """A twin of evidence.weigh for several places' points, taking all cells to vary alike."""
    rule = TUNING.independence
    owners = torch.from_numpy(np.repeat(np.arange(len(found)), [len(f.frames) for f in found]))
    frames, cells, weights = (torch.from_numpy(np.concatenate(c)) for c in zip(*found, strict=True))

    def sums(items, bunches):
        return torch.zeros(len(found), CELLS).index_put((owners, bunches), items, accumulate=True)

    groups = frames // rule.together_frames
    shares = weights * sums(torch.ones(len(frames)), groups)[owners, groups] ** -rule.sharing
    matches = shares * values[frames, cells]
    bands, moments = (
        sums(matches, cells // rule.band_cells),
        sums(matches, frames // rule.moment_frames),
    )
    bunched = rule.band_share * bands.relu().norm(dim=1) + rule.moment_share * moments.relu().norm(
        dim=1
    )
    return (bands.sum(1) - bunched) / (sums(shares * weights, groups).sum(1) + rule.doubt).sqrt()


def ratio(values, asked, timeline):
    """Return the true place's evidence over that of its rivals."""
    plain = values.detach().numpy()
    heard = surface.levelled(plain / plain.std(), np.ones(len(plain), bool))
    peaks = surface.peaks(heard)
    voters = peaks[np.argsort(-peaks["weight"])[:VOTERS]]
    wrong = in_songs(votes.scan(timeline, voters, CANDIDATES), timeline, len(plain))
    wrong = wrong[wrong["slot"] != asked.song]
    wrong = wrong[np.argsort(-evidence.weigh(heard, timeline, wrong))]
    firsts = np.sort(np.unique(wrong["slot"], return_index=True)[1])
    rivals = [Place.of(timeline, record) for record in wrong[firsts[:RIVALS]]]
    start = timeline.starts[asked.song] + np.floor(asked.start)
    true = Place(timeline, asked.song, start, Warp(asked.speed, asked.speed))
    scores = evidence_of(values, [evidence.placed(p, heard.audible) for p in (true, *rivals)])
    return scores[0] / (scores[1:].relu().pow(4).mean() + 1e-12).pow(0.25)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the decoded audio")
    parser.add_argument("--steps", type=int, default=7000)
    parser.add_argument("--output", default=Path(network.__file__).with_suffix(".npz"))
    options = parser.parse_args()
    torch.manual_seed(0)
    sounds, random = material.load(options.work), np.random.default_rng(0)
    timeline = lay_out(dict(enumerate(sounds.atoms)))
    counts = np.bincount(cell_of(timeline.points), minlength=CELLS)
    usual = torch.from_numpy(counts / counts.sum()).float()
    model, ratios = Network().to(memory_format=torch.channels_last), []
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, options.steps, pct_start=0.05)
    for step in range(1, options.steps + 1):
        batch = [example(sounds, random) for _ in range(BATCH)]
        contrasts = torch.from_numpy(np.array([Contrasts().feed(e.samples) for e in batch]))
        inputs = contrasts.transpose(1, 2).contiguous(memory_format=torch.channels_last)
        surfaces = less_chance(model(inputs))
        # Lowering the whole surface would raise any ratio, so judge it level, and keep it so.
        lifts = (surfaces.mean(1) @ usual)[:, None, None]
        tilt = (lifts.flatten() / surfaces.flatten(1).std(1)).square().mean()
        got = torch.stack([ratio(*p, timeline) for p in zip(surfaces - lifts, batch, strict=True)])
        optimiser.zero_grad()
        (functional.softplus(2 * (AIM - got)).mean() + LEVELLING * tilt).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        ratios += got.tolist()
        if step % 200 == 0:
            print(f"step {step}: quartiles {np.quantile(ratios, (0.25, 0.5, 0.75))}", flush=True)
            model.save(options.output)
            ratios.clear()


if __name__ == "__main__":
    main()
