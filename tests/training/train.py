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

from tunehound.index.match import evidence, pyramid, surface, votes
from tunehound.index.match.contrasts import CONTRASTS, Contrasts
from tunehound.index.match.excerpts import QueryAudio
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
    """The twin of surface.py's, for (example, frame, cell)."""
    reach, near_share, overall_share, *_ = TUNING.chance
    frames = torch.arange(raw.shape[1])
    near = (abs(frames - frames[:, None]) <= reach).float()
    chance = near_share * near / near.sum(1, keepdim=True) + overall_share / len(frames)
    values = raw - chance @ raw
    return values / values.square().mean((1, 2), keepdim=True).sqrt()


def levelled(values):
    """The twin of surface.py's. Returns the values, and the variances by example and cell."""
    reach, least = TUNING.chance.variance_cells, TUNING.chance.least_variance
    values = values - values.mean(2, keepdim=True)
    own = values.square().mean(1)
    about = functional.avg_pool1d(own, 2 * reach + 1, 1, reach, count_include_pad=False)
    return values, torch.maximum(own, about).clamp(min=least)


def painted(samples, frames):
    audio = QueryAudio()
    audio.take(samples)
    audio.finish()
    return pyramid.paint(audio.excerpt().points, frames)


def evidence_of(values, variances, found):
    """A twin of evidence.weigh, for several places' points."""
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
    variance = sums(shares * weights * variances[cells], groups).sum(1) + rule.doubt
    return (bands.sum(1) - bunched) / variance.sqrt()


def ratio(values, variances, asked, timeline):
    """Return the true place's evidence over that of its rivals."""
    plain = values.detach().numpy()
    heard = surface.Surface(plain, np.ones(len(plain), bool), variances.detach().numpy())
    peaks = surface.peaks(heard)
    voters = peaks[np.argsort(-peaks["weight"])[:VOTERS]]
    wrong = in_songs(votes.scan(timeline, voters, CANDIDATES), timeline, len(plain))
    wrong = wrong[wrong["slot"] != asked.song]
    wrong = wrong[np.argsort(-evidence.weigh(heard, timeline, wrong))]
    firsts = np.sort(np.unique(wrong["slot"], return_index=True)[1])
    rivals = [Place.of(timeline, record) for record in wrong[firsts[:RIVALS]]]
    start = timeline.starts[asked.song] + np.floor(asked.start)
    true = Place(timeline, asked.song, start, Warp(asked.speed, asked.speed))
    found = [evidence.placed(place, heard.audible) for place in (true, *rivals)]
    scores = evidence_of(values, variances, found)
    return scores[0] / (scores[1:].relu().pow(4).mean() + 1e-12).pow(0.25)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the decoded audio")
    parser.add_argument("output", type=Path, help="for the weights, as in index/match/network.npz")
    parser.add_argument("--steps", type=int, default=7000)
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
        dense = less_chance(model(inputs))
        pyramids = torch.from_numpy(np.array([painted(e.samples, dense.shape[1]) for e in batch]))
        surfaces, variances = levelled(dense + TUNING.pyramid_share * less_chance(pyramids))
        # Lowering the whole surface would raise any ratio, so judge it level, and keep it so.
        lifts = (surfaces.mean(1) @ usual)[:, None, None]
        tilt = lifts.square().mean()
        heard = zip(surfaces - lifts, variances, batch, strict=True)
        got = torch.stack([ratio(*each, timeline) for each in heard])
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
