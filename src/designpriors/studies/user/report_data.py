"""The report's sentences on the data: the rows, the response and the predictors."""

from designpriors.families import get_family
from designpriors.studies.user.formatting import abbreviate_terms
from designpriors.studies.user.plan import StudyPlan
from designpriors.studies.user.settings import StudySettings


def describe_data(plan: StudyPlan, study: StudySettings) -> list[str]:
    """Return one sentence each on the rows, the response and the predictors, followed by the plan's notes."""
    response = _describe_response(plan, study)
    if "offset" in study:
        response += f", with the offset {study['offset']}"
    predictors = abbreviate_terms(plan["terms"]) or "none"
    return [_describe_rows(plan, study), f"{response}.", f"Predictors: {predictors}.", *plan["notes"]]


def _describe_rows(plan: StudyPlan, study: StudySettings) -> str:
    opening = f"{study['file']}: {plan['row_count']:,} rows"
    if not plan["dropped_row_count"]:
        return f"{opening}."
    reason = "lack a value or have no trials" if "trials" in study else "lack a value"
    return f"{opening}, after dropping {plan['dropped_row_count']:,} that {reason}."


def _describe_response(plan: StudyPlan, study: StudySettings) -> str:
    """Return the description of the response, without a final full stop."""
    family = get_family(plan["family"])
    opening = f"The response is {plan['response']}"
    success_level = plan["success_level"]
    event_count = plan["event_count"]
    if family.is_survival:
        events = f"{event_count:,.0f} events"
        if success_level not in ("True", "1"):
            events += f", marked {success_level},"
        censored_count = plan["row_count"] - event_count
        return f"{opening}, under Cox's model ({events} and {censored_count:,.0f} censored times)"
    if family.has_positive_mean:
        return f"{opening}, as {family.labels.response} under the log link"
    if plan["class_counts"]:
        classes = ", ".join(f"{name} ({row_count:,})" for name, row_count in plan["class_counts"].items())
        return f"{opening}, with the classes {classes}"
    if success_level is not None:
        return f"{opening}. The level {success_level} counts as success ({event_count:,.0f} rows)"
    if plan["is_binomial"]:
        return f"{opening} out of {study['trials']} ({event_count:,.0f} successes in {plan['trial_count']:,.0f} trials)"
    return opening
