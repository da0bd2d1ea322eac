-- A CLIFF Cases model for SQLite 3.35, DuckDB and PostgreSQL 12, or later versions.
-- It returns the table's rows with a prediction, the nearest case and any classes' probabilities.
-- NULL, an unknown category, and text where a number belongs all count as missing.
-- For a large table in PostgreSQL, first run SET jit = off, or it takes long to compile.
--
$notes

WITH
-- Each case's share of the training rows, and its class probabilities or its target value.
${step}cases (number, share, $outputs) AS (
  VALUES
$cases
),
-- The cells as text, so that the types of the columns do not matter.
${step}cells AS MATERIALIZED (
  SELECT DISTINCT
$cells
  FROM $table AS t
),
-- Their values. Categories that always cost the same go by the name of the first.
${step}values AS MATERIALIZED (
  SELECT ROW_NUMBER() OVER () AS id,
$values
  FROM ${step}cells
),
-- A case's score is its bias less its costs. `lacking` sums the importance of the missing values.
${step}scores AS MATERIALIZED (
  SELECT id, number,
$gaps AS lacking,
    CASE number
$scores
    END AS score
  FROM ${step}values CROSS JOIN ${step}cases
),
-- The memberships are the softmax of the scores. Missing values move them towards the shares.
${step}leads AS (
  SELECT id, number, lacking, score - MAX(score) OVER (PARTITION BY id) AS behind
  FROM ${step}scores
),
${step}weights AS (
  SELECT id, number, lacking, EXP(CASE WHEN behind > -50 THEN behind ELSE -50 END) AS weight
  FROM ${step}leads
),
${step}memberships AS (
  SELECT id, c.*, weight / SUM(weight) OVER (PARTITION BY id) * (1 - lacking * lacking)
    + share * lacking * lacking AS membership
  FROM ${step}weights AS w JOIN ${step}cases AS c ON c.number = w.number
),
${step}results AS (
  SELECT id, MIN(CASE WHEN membership = highest THEN number END) AS nearest,
$sums
  FROM (SELECT *, MAX(membership) OVER (PARTITION BY id) AS highest FROM ${step}memberships) AS m
  GROUP BY id
)
SELECT t.*,
$results
FROM $table AS t
LEFT JOIN ${step}values AS v ON
$join
LEFT JOIN ${step}results AS r ON r.id = v.id
