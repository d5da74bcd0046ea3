#!/usr/bin/env bash
#SBATCH --job-name=kernridge-acceptance
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=16
#SBATCH --cpus-per-task=1
#SBATCH --time=02:00:00
#SBATCH --mem=48G
# usage: sbatch jobs/acceptance.sbatch [POINTS]
# Solves generated points by one pdpotrf and by cg, in acceptance-JOB, and compares the predictions.
# shellcheck source=jobs/common.sh
source "${KERNRIDGE_JOBS:-jobs}/common.sh"

points=${1:-100000}
folder=acceptance-$SLURM_JOB_ID

# generate COUNT SEED: a smooth function of eight features, with a little noise.
generate() {
  awk -v count="$1" -v seed="$2" 'BEGIN {
    srand(seed)
    print "a,b,c,d,e,f,g,h,y"
    for (i = 0; i < count; i++) {
      y = 0.05 * rand()
      for (j = 1; j <= 8; j++) { x = rand(); y += sin(j * x + y); printf "%.6f,", x }
      printf "%.6f\n", y
    }
  }'
}

mkdir "$folder"
generate "$points" 1 >"$folder/train.csv"
generate 2000 2 >"$folder/test.csv"
launch doctor "$folder"
for way in storage=full solver=cg; do
  launch train "$folder/train.csv" -o "$folder/$way.h5" "--$way" \
    --kernel gaussian --sigma 0.5 --lambda 0.01
  launch predict "$folder/$way.h5" "$folder/test.csv" -o "$folder/$way.csv"
done

paste -d, "$folder"/{test,storage=full,solver=cg}.csv | awk -F, 'NR > 1 {
  error += ($10 - $9) ^ 2; apart += ($11 - $10) ^ 2
} END {
  passed = NR == 2001 && apart < 1e-6 * error
  printf "cg differs by %.2g of the test error: %s\n", sqrt(apart / error), passed ? "PASSED" : "FAILED"
  exit !passed
}'
