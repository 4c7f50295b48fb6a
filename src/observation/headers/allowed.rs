//! The allow-list of 21cmFAST's settings, from the sources of 3.3.1, 3.4.0 and 4.1.1.

use std::collections::BTreeMap;

use crate::formats::Value;
use crate::observation::Departure;

/// Settings that change the map, each with the values that the models learnt from. The first is the one to name.
/// v3 numbers its choices and v4 names them, so both are listed, v3's first.
const FIXED: &[(&str, &[&str])] = &[
    // Sources
    ("SOURCE_MODEL", &["CONST-ION-EFF"]),
    ("USE_HALO_FIELD", &["False"]),
    ("USE_MASS_DEPENDENT_ZETA", &["False"]),
    ("USE_MINI_HALOS", &["False"]),
    ("M_MIN_in_Mass", &["False"]),
    ("HMF", &["1", "ST"]),
    ("SHETH_b", &["0.15"]),
    ("SHETH_c", &["0.05"]),
    ("FAST_FCOLL_TABLES", &["False"]),
    ("USE_FAST_ATOMIC", &["False"]),
    ("INTEGRATION_METHOD_ATOMIC", &["GAUSS-LEGENDRE", "GSL-QAG"]),
    ("CRIT_DENS_TRANSITION", &["1.5"]),
    ("MIN_DENSITY_LOW_LIMIT", &["9e-8"]),
    ("M_MIN_INTEGRAL", &["1e5"]),
    ("M_MAX_INTEGRAL", &["1e16"]),
    // Ionisation and brightness
    ("USE_TS_FLUCT", &["False"]),
    ("INHOMO_RECO", &["False"]),
    ("PHOTON_CONS", &["False"]),
    ("PHOTON_CONS_TYPE", &["no-photoncons"]),
    ("HII_FILTER", &["1", "sharp-k"]),
    ("USE_EXP_FILTER", &["False"]),
    ("R_BUBBLE_MAX", &["15"]),
    ("R_BUBBLE_MIN", &["0.620350491"]),
    ("DELTA_R_HII_FACTOR", &["1.1"]),
    ("FIND_BUBBLE_ALGORITHM", &["2"]),
    ("IONISE_ENTIRE_SPHERE", &["False"]),
    ("HII_ROUND_ERR", &["1e-5"]),
    ("N_POISSON", &["5"]),
    ("NO_RNG", &["False"]),
    ("SUBCELL_RSD", &["False"]),
    ("MAX_DVDR", &["0.2"]),
    // Density
    ("POWER_SPECTRUM", &["0", "EH"]),
    ("P_CUTOFF", &["0"]),
    ("FILTER", &["0", "spherical-tophat"]),
    ("USE_RELATIVE_VELOCITIES", &["False"]),
    ("USE_2LPT", &["True"]),
    ("PERTURB_ALGORITHM", &["2LPT"]),
    ("EVOLVE_DENSITY_LINEARLY", &["0"]),
    ("PERTURB_ON_HIGH_RES", &["False"]),
    ("SMOOTH_EVOLVED_DENSITY_FIELD", &["False"]),
    ("INITIAL_REDSHIFT", &["300"]),
    // Background
    ("OMn", &["0"]),
    ("OMk", &["0"]),
    ("OMr", &["8.6e-5"]),
    ("OMtot", &["1"]),
    ("wl", &["-1"]),
];

/// Settings that the reader passes on, to be checked against the model's own ranges.
const READ: &str = "SIGMA_8 A_s OMm OMb hlittle POWER_INDEX HII_EFF_FACTOR ION_Tvir_MIN HII_DIM DIM BOX_LEN \
    HIRES_TO_LOWRES_FACTOR LOWRES_CELL_SIZE_MPC NON_CUBIC_FACTOR T_USE_VELOCITIES APPLY_RSDS ZPRIME_STEP_FACTOR";

/// Settings of speed and storage, and those that only act through a feature that `FIXED` has off.
const HARMLESS: &str = "N_THREADS USE_FFTW_WISDOM MINIMIZE_MEMORY USE_INTERPOLATION_TABLES KEEP_3D_VELOCITIES \
    NBINS_LF K_MAX_FOR_CLASS M_WDM g_x R_smooth_density DENSITY_SMOOTH_RADIUS N_RSD_STEPS Y_He Zreion_HeII T_RE \
    F_STAR10 F_STAR7_MINI ALPHA_STAR ALPHA_STAR_MINI F_ESC10 F_ESC7_MINI ALPHA_ESC M_TURN t_STAR F_H2_SHIELD A_LW \
    BETA_LW A_VCB BETA_VCB FIX_VCB_AVG VAVG FIXED_VAVG INTEGRATION_METHOD_MINI USE_UPPER_STELLAR_TURNOVER \
    UPPER_STELLAR_TURNOVER_MASS UPPER_STELLAR_TURNOVER_INDEX Pop Pop2_ion Pop3_ion POP2_ION POP3_ION \
    L_X L_X_MINI NU_X_THRESH NU_X_BAND_MAX NU_X_MAX X_RAY_SPEC_INDEX X_RAY_Tvir_MIN USE_X_RAY_HEATING USE_CMB_HEATING \
    USE_LYA_HEATING USE_ADIABATIC_FLUCTUATIONS HEAT_FILTER CLUMPING_FACTOR Z_HEAT_MAX R_XLy_MAX R_MAX_TS N_STEP_TS \
    NUM_FILTER_STEPS_FOR_Ts TK_at_Z_HEAT_MAX XION_at_Z_HEAT_MAX MIN_XE_FOR_FCOLL_IN_TAUX ALPHA_UVB CELL_RECOMB \
    RecombPhotonCons PhotonConsStart PhotonConsEnd PhotonConsAsymptoteTo PhotonConsEndCalibz \
    PHOTONCONS_CALIBRATION_END HALO_FILTER DELTA_CRIT_MODE DELTA_R_FACTOR R_OVERLAP_FACTOR OPTIMIZE OPTIMIZE_MIN_MASS \
    DEXM_OPTIMIZE DEXM_OPTIMIZE_MINMASS DEXM_R_OVERLAP SAMPLE_METHOD SAMPLER_MIN_MASS SAMPLER_BUFFER_FACTOR \
    N_COND_INTERP N_PROB_INTERP MIN_LOGPROB HALOMASS_CORRECTION PARKINSON_G0 PARKINSON_y1 PARKINSON_y2 CORR_STAR \
    CORR_SFR CORR_LX SIGMA_STAR SIGMA_LX SIGMA_SFR_LIM SIGMA_SFR_INDEX HALO_SCALING_RELATIONS_MEDIAN";

fn equals(value: &Value, allowed: &str) -> bool {
    let number = allowed.parse().ok().or(["False", "True"].iter().position(|&flag| flag == allowed).map(|i| i as f64));
    match (value.number(), number) {
        // Some are stored in single precision.
        (Some(value), Some(number)) => (value - number).abs() <= 1e-6 * f64::abs(number),
        _ => value.to_string().eq_ignore_ascii_case(allowed),
    }
}

/// What is wrong with one setting.
fn fault(name: &str, value: &Value) -> Option<Departure> {
    let Some((_, allowed)) = FIXED.iter().find(|fixed| fixed.0 == name) else {
        let known = READ.split(' ').chain(HARMLESS.split(' ')).any(|known| known == name);
        return (!known).then(|| Departure { name: format!("{name:.60}"), value: value.to_string(), wanted: None });
    };
    let alike = allowed.iter().find(|allowed| allowed.parse::<f64>().is_ok() == value.number().is_some());
    let shown = match (allowed[0], value.number()) {
        ("False", Some(_)) => "True".into(),
        ("True", Some(_)) => "False".into(),
        _ => value.to_string(),
    };
    let wanted = alike.unwrap_or(&allowed[0]);
    let departs = !allowed.iter().any(|allowed| equals(value, allowed));
    departs.then(|| Departure { name: name.into(), value: shown, wanted: Some((*wanted).into()) })
}

pub(super) fn departures(settings: &BTreeMap<&str, &Value>) -> Vec<Departure> {
    // The sources come first, since the rest often follows from them.
    let mut settings: Vec<_> = settings.iter().collect();
    settings.sort_by_key(|(name, _)| FIXED.iter().position(|fixed| fixed.0 == **name).unwrap_or(FIXED.len()));
    settings.into_iter().filter_map(|(name, value)| fault(name, value)).take(100).collect()
}
