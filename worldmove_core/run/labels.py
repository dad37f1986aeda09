"""The labels of what a run adds to its profile."""

from worldmove_core.model.bundle import Model
from worldmove_core.model.day import MODES
from worldmove_core.model.participation import OWN
from worldmove_core.places.countries import countries
from worldmove_core.run.generation import Synthesis
from worldmove_core.run.settings import Settings
from worldmove_core.sources.provenance import Provenance


def _level(model: Model, model_name: str, country_code: str, settings: Settings) -> Provenance:
    region = model.region_for(country_code)
    region = countries()[region].name if region == country_code else region
    shares = {"stay home": settings.stay_home, "commute": settings.commute}
    chosen = [f"{share:.0%} {name}" for name, share in shares.items() if share is not None]
    if chosen := chosen + ([f"a resident makes {settings.trips:g} trips"] if settings.trips else []):
        return Provenance("supplied", f"Chosen for a weekday: {' and '.join(chosen)}", f"The rest is from: {region}.")
    if region == OWN:
        return Provenance("supplied", f"Fine-tuned model {model_name}", f"It was {model.card['surveys'][-1]}.")
    return Provenance("estimated", f"Default for: {region}", "Usual hours of work and school are model-labelled.")


def labels_of(synthesis: Synthesis, model: Model, model_name: str, settings: Settings) -> dict[str, Provenance]:
    """Those of `people`, `level` and `modes`, and of any `mean_commute`."""
    code = synthesis.profile.boundary.country_code
    shares = dict(zip(MODES, synthesis.generator.mode_shares, strict=True))
    listed = ", ".join(f"{mode} {share:.0%}" for mode, share in shares.items()).capitalize() + "."
    modes = Provenance("estimated", "Mode shares of similar cities", f"{listed} That of motorcycles is model-labelled.")
    if given := settings.mode_shares:
        share = 1 - sum(share for mode, share in shares.items() if mode not in given)
        modes = Provenance("supplied", f"Chosen shares of {', '.join(given)}").noted(listed, share)
    source = f"Ages, work and enrolment of {countries()[code].name} (World Bank), adjusted to its towns"
    labels = {
        "people": Provenance("estimated", source, "They are the same in every district. Schools' sites are estimated."),
        "level": _level(model, model_name, code, settings),
        "modes": modes,
    }
    if settings.mean_commute_km:
        labels["mean_commute"] = Provenance("supplied", f"Chosen: {settings.mean_commute_km:g} km in a straight line")
    return labels
