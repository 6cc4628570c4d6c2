"""The main workflow on `business`, through the CLI with default settings, against Snorkel in the same run."""

import re
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean

import msgspec

from benchmarks import peer
from benchmarks.business import BusinessDataset, format_ranking_metrics, group_scores_by_scenario
from benchmarks.report import create_parser, measure_seconds, print_header, print_row
from benchmarks.stacks import create_stack
from rarebird.evaluation.report import evaluate_predictions
from rarebird.posts.candidates import Candidates
from rarebird.rules.generator import LFGenerator
from rarebird.schemas.results import Result


def apply_sheet(business: BusinessDataset) -> None:
    """Compute every scenario's votes on the test split."""
    generator = LFGenerator(business.rules)
    scan = generator.apply(Candidates.from_posts(business.test_posts))
    for scenario in generator.scenarios:
        scan.compute_votes(scenario)


def time_workflow(business: BusinessDataset, home: Path | None) -> list[Result]:
    """Print the duration of each step, and return the first release's results on the test split."""
    post_count = len(business.test_posts)
    snorkel_rate = peer.measure_throughput(business.rules, business.test_posts)
    print_header("Step", "Seconds", "Posts/s", "Against Snorkel")

    def print_step(step: str, seconds: float, step_post_count: int = 0) -> None:
        speed_cells = (
            [f"{step_post_count / seconds:,.0f}", f"{step_post_count / seconds / snorkel_rate:.0f}x"]
            if step_post_count
            else ["", ""]
        )
        print_row(step, f"{seconds:.2f}", *speed_cells)

    print_step(
        f"Snorkel `LFApplier`, {len(peer.build_regex_lfs(business.rules))} LFs",
        post_count / snorkel_rate,
        post_count,
    )
    print_step(
        "The same, with ASCII word boundaries",
        post_count / peer.measure_throughput(business.rules, business.test_posts, re.ASCII),
        post_count,
    )
    print_step(
        "Applying the sheet, in the library", measure_seconds(lambda: apply_sheet(business), 3), post_count
    )
    with create_stack(home) as stack:
        print_step("`rarebird --help`", measure_seconds(lambda: stack.run_cli("--help"), 5))
        started = time.perf_counter()
        with stack, stack.create_client("default") as client:
            print_step("`rarebird up --detach`", time.perf_counter() - started)
            commands = [
                ["posts", "import", business.train_file],
                ["rules", "import", business.sheet_file],
                ["train"],
            ]
            print_step(
                "Import and train, cold",
                measure_seconds(lambda: [stack.run_cli(*command) for command in commands]),
            )
            print_step(
                "`rarebird predict`",
                measure_seconds(lambda: stack.run_cli("predict", business.test_file), 5),
                post_count,
            )
            results = msgspec.json.Decoder(Result).decode_lines(
                stack.run_cli("predict", business.test_file, "--scores").stdout
            )
            first_rule, *other_rules = business.rules
            client.save_sheet([replace(first_rule, pattern=f"{first_rule.pattern}|snaps up"), *other_rules])
            print_step("Train again after one edited rule", measure_seconds(lambda: stack.run_cli("train")))
            client.restore_sheet(1)
            client.promote_release(1)
    return results


def report_quality(business: BusinessDataset, results: list[Result]) -> None:
    """Print the quality of `results` beside Snorkel's, and the pass rate of each cascade stage."""
    positives = business.load_positive_ids("test")
    metrics = [evaluation.figures for evaluation in evaluate_predictions(results, business.load_gold("test"))]
    precision = mean(metric.precision or 0 for metric in metrics)
    recall = mean(metric.recall for metric in metrics)
    print_header("System", "Average precision", "Recall at precision 0.8", "Alert precision", "Alert recall")
    print_row(
        "Rarebird",
        *format_ranking_metrics(group_scores_by_scenario(results), positives),
        f"{precision:.3f}",
        f"{recall:.3f}",
    )
    ids = [post.id for post in business.test_posts]
    snorkel_scores = peer.compute_scores(
        business.rules, business.train_posts, business.load_positive_ids("train"), business.test_posts
    )
    snorkel_scores_by_id = {
        name: dict(zip(ids, scores.tolist(), strict=True)) for name, scores in snorkel_scores.items()
    }
    print_row(
        "Snorkel, then TF-IDF logistic regression",
        *format_ranking_metrics(snorkel_scores_by_id, positives),
        "",
        "",
    )
    prefiltered_ids = {result.id for result in results}
    final_stage_ids = {result.id for result in results if result.why.end_model is not None}
    print(
        f"\n{len(prefiltered_ids) / len(ids):.2%} of posts passed the screen, "
        f"and {len(final_stage_ids) / len(ids):.2%} reached the end model."
    )


def main() -> None:
    arguments = create_parser(__doc__, with_home=True).parse_args()
    business = BusinessDataset(arguments.data)
    report_quality(business, time_workflow(business, arguments.home))


if __name__ == "__main__":
    main()
