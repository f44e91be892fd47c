#!/usr/bin/env bash
# Sums up a skill's trial runs, has the user review them in the viewer, and packs the skill.
mkdir greeter
printf -- '---\nname: greeter\ndescription: Greets people\n---\nSay hello.\n' >greeter/SKILL.md
for way in with_skill without_skill; do
  run=workspace/iteration-1/eval-1/$way/run-1
  mkdir -p $run/outputs
  echo "Hello, $way" >$run/outputs/answer.txt
  echo '{"summary": {"pass_rate": 1, "passed": 1, "failed": 0, "total": 1}, "expectations": []}' >$run/grading.json
done
project=$PWD iteration=$PWD/workspace/iteration-1
(cd "$S" && python -m scripts.aggregate_benchmark "$iteration" --skill-name greeter)

nohup python "$S/eval-viewer/generate_review.py" "$iteration" --skill-name greeter --benchmark "$iteration/benchmark.json" >/dev/null 2>&1 &
viewer=$!
eventually curl --fail http://localhost:3117
curl --silent http://localhost:3117 | grep --only-matching 'Hello, with_skill'
curl --silent http://localhost:3117/api/feedback --data '{"reviews": [{"feedback": "Too short"}]}'
kill $viewer
eventually is_closed http://localhost:3117
cat "$iteration/feedback.json"

(cd "$S" && python -m scripts.package_skill "$project/greeter" "$project")
unzip -p greeter.skill greeter/SKILL.md
