# This file is the study's protocol: the cells, their sizes and the rule for failing them.
title: Does an analyst who changes no setting get honest answers?
aims: >-
  Every method of itclab is run with its default settings, on every outcome, under conditions that
  have misled these methods before. A method is run only where its assumptions hold: the unadjusted
  ones where the trials' populations are alike, and the adjusted ones where all effect modifiers are
  measured. It may decline to answer if it says why. Declines and the intervals' widths are reported,
  so that neither silence nor vagueness can pass for success.
criteria: {least_coverage: 0.92, most_bias: 0.25, least_answers: 80}
notes:
  - >-
    One setting differs from the defaults. The Bayesian fits take 1,000 draws, where an analyst gets
    as many as make the limits stable. More draws steady each interval, and do not move its coverage.
  - >-
    A method whose name has a comma adds the one key that its model needs: a prior on τ, class effects,
    a moderator or the baseline risk.
  - >-
    A Bayesian fit costs some fifty times a frequentist one, so those cells have fewer replicates,
    and can show only a larger shortfall.

simulate:
  outcome: $outcome
  intercept: -0.5
  censoring: {rate: 0.2, end: 3}
  exposure: [0.5, 2]
  treatments:
    C: {}
    A: {effect: -0.8}
    B: {effect: -0.4}
  trials:
    AC: {data: ipd, n: 300, allocation: [A, C]}
    BC: {data: agd, n: 300, allocation: [B, C]}

estimand: {treatment: A, comparator: B, target: BC, kind: marginal}

methods:
  Bucher: {method: bucher}
  Bridge: {method: bridge}
  NMA: &bayesian
    method: nma
    sampler: {draws: 1000, engine: embedded}
    replicates: {quick: 1, published: 100, extended: 2000}
  MAIC: {method: maic}
  STC: {method: stc}
  ML-NMR: {<<: *bayesian, method: mlnmr}
  NMA, informed: {<<: *bayesian, priors: {heterogeneity: {lognormal: [-3.93, 1.51], of: variance}}}
  NMA, classes: {<<: *bayesian, class_effects: exchangeable}
  NMA, moderator: {<<: *bayesian, moderators: [x1]}
  NMA, risk: {<<: *bayesian, baseline_risk: C}
  Bridge, moderator: {method: bridge, moderators: [x1]}

arms:
  # The trials' populations are alike.
  two_trials: &alike
    description: One trial of each drug
    data: {outcome: [binary, continuous, count, survival]}
    methods: [Bucher, Bridge, NMA]
    replicates: {quick: 4, published: 500, extended: 5000}
  heterogeneity:
    <<: *alike
    description: Five trials of each drug, whose effects have SD 0.4
    simulate: {heterogeneity: 0.4, trials: {AC: {copies: 5, n: 160}, BC: {copies: 5, n: 160}}}
  few_trials:
    <<: *alike
    description: Two trials of each drug, whose effects have SD 0.5
    simulate: {heterogeneity: 0.5, trials: {AC: {copies: 2}, BC: {copies: 2}}}
  small_trials:
    <<: *alike
    description: Three trials of each drug, with 15 patients an arm
    simulate: {trials: {AC: {copies: 3, n: 30}, BC: {copies: 3, n: 30}}}
  multi_arm:
    <<: *alike
    description: Three three-arm trials beside two others, as contrasts, with effects of SD 0.3
    simulate:
      heterogeneity: 0.3
      trials: {AC: {copies: 2}, BC: {data: contrasts, copies: 3, allocation: [A, B, C]}}
  rare_events:
    <<: *alike
    description: Eight trials of each drug, with about one event in a control arm
    data: {outcome: [binary, count, survival]}
    simulate: {intercept: -5, trials: {AC: {copies: 8, n: 200}, BC: {copies: 8, n: 200}}}
  large_effects:
    <<: *alike
    description: Effects of 4.5 and 3.5 on a low baseline
    simulate: {intercept: -3.5, treatments: {A: {effect: 4.5}, B: {effect: 3.5}}}
  overdispersion:
    <<: *alike
    description: Counts with variance m + 1.5 m²
    data: {outcome: count}
    simulate: {intercept: 0.5, dispersion: 1.5}
  unequal_arms:
    <<: *alike
    description: A small arm whose SD is three times the large arm's
    data: {outcome: continuous}
    simulate: {residual_sd: {A: 3, B: 1, C: 1}, trials: {AC: {n: 150, allocation: {A: 1, C: 4}}}}
  plateau:
    <<: *alike
    description: A steep fall in survival, and then a plateau
    data: {outcome: survival}
    simulate: {intercept: 1, hazard: {shape: 0.7, cured: 0.7}}
  ordered:
    <<: *alike
    description: Three ordered levels, of which the paper omits the middle one
    data: {outcome: ordered}
    methods: [NMA]
    simulate: {trials: {BC: {omits: [level_2]}}}
  informed_prior:
    <<: *alike
    description: Two trials of each drug, whose effects have SD 0.25, under a prior with median 0.14
    data: {outcome: binary}
    methods: ["NMA, informed"]
    simulate: {heterogeneity: 0.25, trials: {AC: {copies: 2}, BC: {copies: 2}}}
  classes:
    <<: *alike
    description: Two classes of two drugs, whose effects are 0.3 apart within a class
    data: {outcome: [binary, continuous]}
    methods: ["NMA, classes"]
    simulate:
      treatments:
        A: {class: first}
        B: {class: second}
        D: {effect: -0.5, class: first}
        E: {effect: -0.1, class: second}
      trials:
        DC: {data: agd, n: 300, allocation: [D, C]}
        EC: {data: agd, n: 300, allocation: [E, C]}
  moderated:
    <<: *alike
    description: Six three-arm trials, whose baselines and effects change with a trial-level feature
    data: {outcome: [binary, continuous]}
    methods: ["NMA, moderator", "NMA, risk", "Bridge, moderator"]
    simulate:
      covariates: {x1: normal}
      prognostic: 0.8
      treatments: {A: {modifiers: 0.3}, B: {modifiers: -0.1}}
      trials:
        AC: &setting {data: agd, n: 450, allocation: [A, B, C], copies: 2, means: -1, sds: 0.05}
        middle: {<<: *setting, means: 0}
        BC: {<<: *setting, means: 1}

  # The populations differ in three prognostic covariates, of which two modify the effects.
  shifted: &adjusted
    description: Populations 0.4 SD apart in two modifiers
    data: {outcome: [binary, continuous, count, survival]}
    methods: [MAIC, STC, ML-NMR]
    replicates: {quick: 4, published: 500, extended: 5000}
    simulate: &shifted
      covariates: {x1: normal, x2: normal, x3: bernoulli}
      correlation: 0.2
      prognostic: 0.4
      treatments:
        A: &modified {modifiers: {x1: 0.3, x2: 0.2}}
        B: *modified
      trials:
        AC: &ours {means: {x1: 0, x2: 0, x3: 0.3}, sds: 1}
        BC: &theirs {means: {x1: 0.4, x2: 0.4, x3: 0.5}, sds: 0.9}
  poor_overlap:
    <<: *adjusted
    description: Populations 1 SD apart
    simulate:
      <<: *shifted
      trials: {AC: *ours, BC: {<<: *theirs, means: {x1: 1, x2: 1, x3: 0.6}}}
  many_covariates:
    <<: *adjusted
    description: Ten covariates, each 0.2 SD apart
    simulate:
      <<: *shifted
      covariates: {x1: normal, x2: normal, x3: normal, x4: normal, x5: normal,
                   x6: normal, x7: normal, x8: normal, x9: normal, x10: normal}
      prognostic: 0.15
      trials: {AC: {means: 0, sds: 1}, BC: {means: 0.2, sds: 1}}
  small_own_trial:
    <<: *adjusted
    description: 40 of our patients an arm
    simulate: {<<: *shifted, trials: {AC: {<<: *ours, n: 80}, BC: *theirs}}
  own_trials:
    <<: *adjusted
    description: Three trials of our own, with effects of SD 0.3
    simulate:
      <<: *shifted
      heterogeneity: 0.3
      trials: {AC: {<<: *ours, copies: 3, n: 200}, BC: *theirs}
  three_arms:
    <<: *adjusted
    description: Our trial has a third arm, and the paper gives only a contrast
    simulate:
      <<: *shifted
      treatments: {A: *modified, B: *modified, D: {effect: -0.2}}
      trials: {AC: {<<: *ours, n: 450, allocation: [A, D, C]}, BC: {<<: *theirs, data: contrasts}}
  adjusted_rare_events:
    <<: *adjusted
    description: About ten events in our drug's arm
    data: {outcome: [binary, count, survival]}
    simulate:
      <<: *shifted
      intercept: -3.5
      trials: {AC: {<<: *ours, n: 600}, BC: {<<: *theirs, n: 600}}
  adjusted_large_effects:
    <<: *adjusted
    description: Effects of 3 and 2.5 on a low baseline
    simulate:
      <<: *shifted
      intercept: -2.5
      treatments: {A: {<<: *modified, effect: 3}, B: {<<: *modified, effect: 2.5}}
  adjusted_overdispersion:
    <<: *adjusted
    description: Counts with variance m + 1.5 m²
    data: {outcome: count}
    simulate: {<<: *shifted, dispersion: 1.5}
  adjusted_plateau:
    <<: *adjusted
    description: A steep fall in survival, and then a plateau
    data: {outcome: survival}
    simulate: {<<: *shifted, intercept: 1, hazard: {shape: 0.7, cured: 0.7}}
  adjusted_ordered:
    <<: *adjusted
    description: Three ordered levels, of which the paper omits the middle one
    data: {outcome: ordered}
    methods: [ML-NMR]
    simulate: {<<: *shifted, trials: {AC: *ours, BC: {<<: *theirs, omits: [level_2]}}}
  unanchored:
    <<: *adjusted
    description: Two single-arm trials
    simulate:
      <<: *shifted
      trials: {AC: {<<: *ours, allocation: [A]}, BC: {<<: *theirs, allocation: [B]}}
