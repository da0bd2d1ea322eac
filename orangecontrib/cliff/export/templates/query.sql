$notes
-- $note
WITH
-- The cells as text, so that the columns' types do not matter. Equal rows are scored once.
${step}cells AS (SELECT DISTINCT
      $cells
  FROM $table AS t),
-- Each cell c as a value x. A cell that cannot be read counts as blank, and is counted in unread.
-- Dates must be dates or ISO text. They become seconds since 1970, and so does a predicted date.
${step}values AS $kept (SELECT $values
  FROM ${step}cells$limit),
-- The cards. Each case has a score s, and for a number an outcome y.
${step}0 AS $kept (SELECT $sums
  FROM ${step}values$limit),
-- Each case's weight w and its share m of all weight, then each class's probability p or the mean.
$steps
SELECT t.*, $results
FROM $table AS t LEFT JOIN $step$last AS r
  ON $join
